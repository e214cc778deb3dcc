"""A memory's line in an injection or a hook's context.

A worker or a gateway writes it. The caller's side, which alone can judge it, adds its marks.
"""

from collections.abc import Mapping
from datetime import datetime

from brain.core.quoting import CLOSE, OPEN, attributed, name
from brain.core.validity import Validity


def line(text: str, author: str, at: datetime, kind: str, memory_id: str, limit: int) -> str:
    return f"- {attributed(text, author, at, kind, name(memory_id), limit=limit)}"


def marked(text: str, validities: Mapping[str, Validity], *, drops_void: bool) -> str:
    """`text` with each memory's marks after its id. Stored text is quoted, so it ends no line."""
    endings = {f", {name(memory_id)})": found for memory_id, found in validities.items()}
    lines: list[str] = []
    dropped = False
    for one in text.split("\n"):
        if dropped and not one.startswith("- "):
            if lines and not lines[-1].startswith("- "):  # The heading of a list that is now empty.
                lines.pop()
            if one == CLOSE and len(lines) > 1 and lines[-2] == OPEN:  # Only its notice is left.
                del lines[-2:]
                dropped = False
                continue
        found = endings.get(one[one.rfind(', "' if one.endswith('")') else ", ") :])
        dropped = False
        if found is None or not one.startswith("- "):
            lines.append(one)
        elif not (dropped := found.void and drops_void):
            lines.append(f"{one[:-1]}{''.join(f', {mark}' for mark in _marks(found))})")
    return "\n".join(lines)


def _marks(validity: Validity) -> list[str]:
    marks = ["pinned"] * validity.pinned
    if validity.stale:
        marks.append(f"stale: {min(change.how for change in validity.changes)}")
    if validity.branch:
        state = "abandoned" if validity.abandoned else "unmerged"
        marks.append(f"{state} branch {name(validity.branch)}")
    return marks
