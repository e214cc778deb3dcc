"""What the `brain learn` commands print."""

import time
from collections.abc import Coroutine
from typing import Any, TypeVar

from brain.cli.running import print_json, run, say, tell
from brain.learning.sending import Tally
from brain.schemas.episodes import Kind
from brain.schemas.errors import BrainError

T = TypeVar("T")

_PROGRESS_GAP_S = 1
_MOST_SHOWN = 20


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def tell_plainly(line: str) -> None:
    """For text from a repository or a transcript, which may hold a terminal's escapes."""
    from brain.cli import render  # Most runs have nothing to show, and rich is slow to load.

    tell(render.text(line).plain)


class Progress:
    """Says on standard error, at most once a second, how much has been read."""

    def __init__(self, kind: Kind) -> None:
        self._kind, self._said_at = kind, 0.0

    def __call__(self, tally: Tally) -> None:
        if tally.read and time.monotonic() - self._said_at > _PROGRESS_GAP_S:
            say(f"Read {counted(tally.read, self._kind)}...")
            self._said_at = time.monotonic()


def run_reporting(work: Coroutine[Any, Any, T], as_json: bool) -> T:
    """With `--json`, a failure is JSON too."""
    try:
        return run(work)
    except BrainError as error:
        if as_json:
            print_json(error.to_json())
        raise


def show_learned(kind: Kind, tally: Tally, as_json: bool) -> None:
    if as_json:
        counts = {name: getattr(tally, name) for name in ("added", "updated", "removed")}
        print_json(
            {"success": True, **counts, "suggested": tally.suggested}
            | {"unreadableCount": tally.unreadable_count}
            | {"unreadable": [unreadable._asdict() for unreadable in tally.unreadable]}
        )
        return
    tell(f"Learned {counted(tally.added, kind)}." if tally.added else f"No new {kind}s.")
    if tally.updated:
        tell(f"Updated {counted(tally.updated, kind)}.")
    if tally.removed:
        tell(f"Removed {counted(tally.removed, kind)} that the history no longer has.")
    if tally.suggested:
        tell(f"Suggested {counted(tally.suggested, 'rule')}: see `brain review`.")
    if tally.unreadable_count:
        tell(f"Could not be read: {tally.unreadable_count:,}.")
    for place, reason in tally.unreadable[:_MOST_SHOWN]:
        tell_plainly(f"  {place}: {reason}")
    if (more := tally.unreadable_count - _MOST_SHOWN) > 0:
        tell(f"  And {more:,} more.")


def show_undone(kind: Kind, removed: int, as_json: bool) -> None:
    if as_json:
        print_json({"success": True, "removed": removed})
    else:
        tell(f"Removed {counted(removed, kind)}. Hooks no longer learn new ones.")
