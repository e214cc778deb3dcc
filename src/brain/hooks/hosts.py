"""The hook formats of Claude Code and Codex, which are nearly one."""

import re
from typing import Any, NamedTuple

_KINDS = {
    "SessionStart": "start",
    "SubagentStart": "start",
    "PreCompact": "compact",
    "SessionEnd": "end",
    "Stop": "stop",
}
_EDITING_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_PATCHED = r"(?m)^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$"
# Codex gives a command's output but not its exit status.
_FAILED = (
    r"(?im)exit(?:ed with)? code:? [1-9]|^Traceback |^(?:fatal|error)\b|\w(?:Error|Exception):"
    r"|^FAILED |command not found|permission denied|npm ERR!"
)


class HostEvent(NamedTuple):
    kind: str
    session: str
    paths: list[str] = []  # noqa: RUF012
    text: str = ""
    skill: str | None = None
    transcript: str | None = None
    missed_start: bool = False
    facts: dict[str, Any] = {}  # noqa: RUF012
    """More keys for the `Caller`. An older gateway would refuse them in the event."""
    window: int | None = None
    """The size of the context window, if the host has told it."""


def read(host: str, payload: dict[str, Any]) -> HostEvent | None:
    """None for an event that brain has no use for."""
    event = _event(host, payload)
    if event and (subagent := _clean(payload.get("agent_id"), 200).strip()):
        if event.kind in ("compact", "end"):  # Its parent's conversation goes on as it was.
            return None
        return event._replace(facts=event.facts | {"subagent": subagent})
    return event


def _event(host: str, payload: dict[str, Any]) -> HostEvent | None:
    name, tool = payload["hook_event_name"], payload.get("tool_name")
    session, given = (
        _clean(payload.get("session_id") or "unknown", 200),
        payload.get("tool_input") or {},
    )
    skill = (
        str(given.get("skill") or given.get("command") or "") or None if tool == "Skill" else None
    )
    if name in _KINDS:
        return HostEvent(_KINDS[name], session)
    if name == "UserPromptSubmit":
        from brain.core.private_spans import without_private
        from brain.core.prompts import PROMPT_CHARS

        text = _clean(without_private(str(payload.get("prompt") or "")), PROMPT_CHARS)
        return HostEvent("prompt", session, text=text, transcript=payload.get("transcript_path"))
    if name == "PreToolUse":
        paths = _edited(tool, given)
        return HostEvent("edit", session, paths) if paths else None
    if name == "PostToolUseFailure" and not payload.get("is_interrupt"):
        error = str(payload.get("error") or "")
        return HostEvent("failure", session, text=_with_cause(error, error[:2000]), skill=skill)
    if name == "PostToolUse" and skill:
        return HostEvent("skill", session, skill=skill)
    if name == "PostToolUse" and host == "codex":
        output = str(payload.get("tool_response") or "")
        if re.search(_FAILED, output[-1000:]) or _may_have_failed(given, output):
            return HostEvent("failure", session, text=_with_cause(output, output[-1000:]))
    return None


def _may_have_failed(given: dict[str, Any], output: str) -> bool:
    from brain.core import shell

    if not (output and shell.parse(shell.without_contents(str(given.get("command") or ""))).work):
        return False
    from brain.core.error_lines import may_have_failed

    return may_have_failed(output)


def _with_cause(output: str, excerpt: str) -> str:
    """The excerpt, or the lines that say what went wrong if it lacks any of them."""
    if excerpt != output:
        from brain.core.error_lines import error_lines

        if (cause := error_lines(output)) and cause != error_lines(excerpt):
            excerpt = "\n".join(cause)
    return _clean(excerpt, 2000)


def _edited(tool: str | None, given: dict[str, Any]) -> list[str]:
    if tool in _EDITING_TOOLS and (path := given.get("file_path") or given.get("notebook_path")):
        return [path]
    command = given.get("command") or ""
    patch = "\n".join(command) if isinstance(command, list) else command
    if tool == "apply_patch" or "apply_patch" in patch:
        return list(dict.fromkeys(re.findall(_PATCHED, patch)))
    return []


def _clean(text: Any, limit: int) -> str:
    """A hook has nobody to refuse to, so what cannot be stored is dropped."""
    return str(text or "")[:limit].replace("\0", " ").encode(errors="replace").decode()


def reply(event_name: str, reaction: dict[str, Any]) -> dict[str, Any] | None:
    """With no objection, nothing: "allow" would skip the user's own permission prompt."""
    if "deny" in reaction:
        output = {"permissionDecision": "deny", "permissionDecisionReason": reaction["deny"]}
    elif "context" in reaction:
        output = {"additionalContext": reaction["context"]}
    else:
        return None
    return {"hookSpecificOutput": {"hookEventName": event_name, **output}}
