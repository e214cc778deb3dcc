"""The rules that let Claude Code call brain's tools without asking.

A rule does not say who wrote it, so those that brain adds are listed in a file beside the settings.
"""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from brain.hosts import jsontext
from brain.hosts.changes import Plan, blaming
from brain.hosts.hooks import Hooks
from brain.schemas.catalogue import PREFIX, TOOLS
from brain.schemas.tool import Effect

_SERVER = "mcp__brain"
_RULE = f"{_SERVER}__{PREFIX}"
_ALLOW = ("permissions", "allow")


class Permissions:
    def __init__(self, path: Path, plan: Plan) -> None:
        self._plan, self._record = plan, path.with_name(f"{path.name}.brain-allowed")
        with blaming(self._record):
            self._added = (plan.read(self._record) or b"").decode("utf-8-sig").split()

    @property
    def were_added(self) -> bool:
        return bool(self._added)

    def is_in(self, text: str) -> bool:
        return bool(self._added) and not set(self._added).isdisjoint(_rules(text, "allow"))

    def added_to(self, text: str, *, afresh: bool) -> str:
        """Skips a tool that the user has a rule for and, unless `afresh`, one they took out."""
        present = [rule for kind in ("allow", "ask", "deny") for rule in _rules(text, kind)]
        known = [*present, *([] if afresh else self._added)]
        safe = [name for name, tool in TOOLS.items() if tool.effect is not Effect.ERASES]
        new = [name for name in safe if not any(_covers(rule, name) for rule in known)]
        for name in new:
            text = jsontext.put(text, (*_ALLOW, len(_rules(text, "allow"))), _RULE + name)
        if new:
            rules = dict.fromkeys([*self._added, *(_RULE + name for name in new)])
            listed = "".join(f"{rule}\n" for rule in rules).encode()
            self._plan.write(self._record, listed, "the rules that uninstalling removes")
            erasing = ", ".join(PREFIX + name for name in TOOLS if name not in safe)
            self._plan.notes.append(
                f"permissions.allow lets Claude Code call these without asking (--no-allow "
                f"leaves them out): {', '.join(_RULE + name for name in new)}. "
                f"No rule is added for the tools that erase: {erasing}."
            )
        return text

    def taken_from(self, text: str, origin: str) -> str:
        if not self.is_in(text):
            return text
        for rule in self._added:
            if rule in (present := _rules(text, "allow")):
                text = jsontext.remove(text, (*_ALLOW, present.index(rule)))
        return jsontext.prune(text, _ALLOW, origin)

    def forget(self) -> None:
        self._plan.delete(self._record)


@dataclass(frozen=True)
class HooksAndPermissions:
    """Claude Code keeps both in one file."""

    hooks: Hooks
    permissions: Permissions

    @property
    def path(self) -> Path:
        return self.hooks.path

    def is_in(self, text: str) -> bool:
        return self.hooks.is_in(text) or self.permissions.is_in(text)

    def taken_from(self, text: str, origin: str) -> str:
        return self.hooks.taken_from(self.permissions.taken_from(text, origin), origin)


def _rules(text: str, kind: str) -> list[str]:
    jsontext.get(text, ("permissions", kind, 0))  # Checks the shape.
    return [str(rule) for rule in jsontext.get(text, ("permissions", kind)) or []]


def _covers(rule: str, tool: str) -> bool:
    return rule == _SERVER or fnmatchcase(_RULE + tool, rule)
