"""brain's handlers in a hooks file. Claude Code and Codex share the format."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from brain.hosts import jsontext
from brain.hosts.launch import Launch

Place = tuple[str, int, int]
"""A handler's event, the position of its group, and its position in the group."""


@dataclass(frozen=True)
class Event:
    name: str
    matcher: str | None = None
    timeout_s: int = 5


@dataclass(frozen=True)
class Hooks:
    path: Path
    host: str
    events: tuple[Event, ...]

    def is_in(self, text: str) -> bool:
        for event in self.events:
            for group in range(len(_list(text, "hooks", event.name))):
                _list(text, "hooks", event.name, group, "hooks")
        return bool(self._ours(text))

    def added_to(self, text: str, launch: Launch) -> str:
        """Handlers that are there keep their place, by which Codex records its trust."""
        command = launch.hook(self.host)
        present = self._ours(text)
        for name, group, handler in present:
            text = jsontext.put(text, ("hooks", name, group, "hooks", handler, "command"), command)
        for event in self.events:
            if all(name != event.name for name, _, _ in present):
                matcher = {"matcher": event.matcher} if event.matcher else {}
                handlers = [{"type": "command", "command": command, "timeout": event.timeout_s}]
                end = ("hooks", event.name, len(_list(text, "hooks", event.name)))
                text = jsontext.put(text, end, matcher | {"hooks": handlers})
        return text

    def taken_from(self, text: str, origin: str) -> str:
        for name, group, handler in reversed(self._ours(text)):
            handlers = ("hooks", name, group, "hooks")
            alone = len(jsontext.get(text, handlers)) == 1
            text = jsontext.remove(text, handlers[:-1] if alone else (*handlers, handler))
            text = jsontext.prune(text, ("hooks", name), origin)
        return text

    def moves(self, text: str) -> dict[Place, Place | None]:
        """What `taken_from` does to handlers: ours go to None, and those after them move up."""
        ours = self._ours(text)
        moves: dict[Place, Place | None] = dict.fromkeys(ours)
        for name in {name for name, _, _ in ours}:
            emptied = 0
            for group, content in _objects(_list(text, "hooks", name)):
                handlers = content.get("hooks")
                places = [(name, group, at) for at in range(len(handlers or []))]
                kept = [place for place in places if place not in ours]
                moves |= {place: (name, group - emptied, at) for at, place in enumerate(kept)}
                emptied += bool(places and not kept)
        return {place: to for place, to in moves.items() if place != to}

    def launches(self, text: str) -> dict[str, Launch]:
        """How brain is run, for each event that runs it."""
        commands = {
            name: jsontext.get(text, ("hooks", name, group, "hooks", handler, "command"))
            for name, group, handler in self._ours(text)
        }
        launches = {name: Launch.from_hook(one, self.host) for name, one in commands.items()}
        return {name: launch for name, launch in launches.items() if launch}

    def _ours(self, text: str) -> list[Place]:
        return [
            (name, group_index, index)
            for name, groups in (jsontext.get(text, ("hooks",)) or {}).items()
            for group_index, group in _objects(groups)
            for index, handler in _objects(group.get("hooks"))
            if Launch.from_hook(handler.get("command"), self.host)
        ]


def _list(text: str, *keys: str | int) -> list[Any]:
    jsontext.get(text, (*keys, 0))  # Checks the shape.
    return jsontext.get(text, keys) or []


def _objects(value: Any) -> list[tuple[int, dict[str, Any]]]:
    items = enumerate(value if isinstance(value, list) else [])
    return [(index, item) for index, item in items if isinstance(item, dict)]
