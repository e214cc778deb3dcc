"""Remembers the size of each conversation's context window.

Claude Code tells it to tool and stop hooks, but not to the prompt hook, which is what needs it.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

LARGE_WINDOW = 1_000_000


def told(payload: dict[str, Any]) -> int | None:
    match payload:
        case {"agent_id": str()}:  # A subagent may run another model.
            return None
        case {"context_window": {"context_window_size": int(size)}} if size > 0:
            return size
        case {"model": str(model)} if model.endswith("[1m]"):
            return LARGE_WINDOW
    return None


def remember(note: Path, size: int) -> None:
    if recall(note) != size:
        with suppress(OSError):  # Which must not keep an edit from being checked.
            note.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            note.parent.mkdir(exist_ok=True)
            note.write_text(str(size), encoding="ascii")


def recall(note: Path) -> int | None:
    with suppress(OSError, ValueError):
        return int(note.read_bytes())
    return None
