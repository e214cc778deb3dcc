"""Keeps Codex's trust in other hooks when brain's are taken out from among them.

Codex files each hook's state in `config.toml`, under `hooks.state."FILE:EVENT:GROUP:HANDLER"`.
The last two are positions, so the state of a hook that moves up has to move with it.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from brain.hosts import tomltext
from brain.hosts.hooks import Place
from brain.hosts.server import Server

_STATE = ("hooks", "state")
_KEY = re.compile(r"(.+):(\w+):(\d+):(\d+)")


@dataclass(frozen=True)
class ServerAndTrust:
    """Codex keeps both in one file."""

    server: Server
    hooks_file: Path
    moves: dict[Place, Place | None]
    """Where each handler goes that does not stay in its place. None for brain's own."""

    @property
    def path(self) -> Path:
        return self.server.path

    def is_in(self, text: str) -> bool:
        return self.server.is_in(text) or bool(self._new_keys(text))

    def knows_brains_hooks(self, text: str) -> bool:
        """Whether the user has passed a verdict on any of them."""
        return None in self._new_keys(text).values()

    def taken_from(self, text: str, origin: str) -> str:
        if new_keys := self._new_keys(text):
            states = tomltext.get(text, _STATE)
            for old in new_keys:
                text = tomltext.remove(text, (*_STATE, old))
            for old, new in new_keys.items():
                if new:
                    text = tomltext.put(
                        tomltext.remove(text, (*_STATE, new)), (*_STATE, new), states[old]
                    )
            text = tomltext.prune(tomltext.prune(text, _STATE, origin), _STATE[:1], origin)
        return self.server.taken_from(text, origin) if self.server.is_in(text) else text

    def _new_keys(self, text: str) -> dict[str, str | None]:
        # Codex writes PreToolUse as pre_tool_use.
        moves = {(event.lower(), *at): to for (event, *at), to in self.moves.items()}
        states, found = tomltext.get(text, _STATE), dict[str, str | None]()
        for key in states if isinstance(states, dict) else ():
            if not (parts := _KEY.fullmatch(key)):
                continue
            file, event, group, handler = parts.groups()
            place = (event.replace("_", ""), int(group), int(handler))
            if place in moves and Path(file).resolve() == self.hooks_file.resolve():
                to = moves[place]
                found[key] = f"{file}:{event}:{to[1]}:{to[2]}" if to else None
        return found
