"""A memory's line in an injection or a hook's context.

A worker or a gateway writes it. The caller's side, which alone can judge it, adds its marks.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from brain.core.quoting import CLOSE, OPEN, attributed, name
from brain.core.validity import Validity

if TYPE_CHECKING:
    from datetime import datetime


def line(text: str, author: str, at: "datetime", kind: str, memory_id: str, limit: int) -> str:
    return f"- {attributed(text, author, at, kind, name(memory_id), limit=limit)}"


def marked(text: str, validities: Mapping[str, Validity], *, drops_void: bool) -> str:
    """`text` with each memory's marks after its id. Stored text is quoted, so it ends no line."""
    endings = {f", {name(memory_id)})": found for memory_id, found in validities.items()}

    def with_marks(one: str) -> str | None:
        found = endings.get(one[one.rfind(', "' if one.endswith('")') else ", ") :])
        if found is None:
            return one
        marks = "".join(f", {mark}" for mark in _marks(found))
        return None if found.void and drops_void else f"{one[:-1]}{marks})"

    return with_items(text, with_marks)


def with_items(text: str, change: Callable[[str], str | None]) -> str:
    """Changes each item of its lists. None drops it, and a list or block that is left empty."""
    lines: list[str] = []
    dropped = False
    for one in text.split("\n"):
        if one.startswith("- "):
            changed = change(one)
            dropped = changed is None
            lines += filter(None, [changed])
            continue
        if dropped and lines and not lines[-1].startswith("- "):  # The heading.
            lines.pop()
        if dropped and one == CLOSE and lines[-2:-1] == [OPEN]:  # Only its notice is left.
            del lines[-2:]
        else:
            lines.append(one)
        dropped = False
    return "\n".join(lines)


def _marks(validity: Validity) -> list[str]:
    marks = ["pinned"] * validity.pinned
    if validity.stale:
        marks.append(f"stale: {min(change.how for change in validity.changes)}")
    if validity.branch:
        state = "abandoned" if validity.abandoned else "unmerged"
        marks.append(f"{state} branch {name(validity.branch)}")
    return marks
