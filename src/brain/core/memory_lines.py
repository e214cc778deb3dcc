"""A memory's line in an injection or a hook's context.

A worker or a gateway writes it. The caller's side, which alone can judge it, adds its marks.
"""

from collections.abc import Mapping
from datetime import datetime

from brain.core.quoting import attributed, name
from brain.core.validity import Validity


def line(text: str, author: str, at: datetime, kind: str, memory_id: str, limit: int) -> str:
    return f"- {attributed(text, author, at, kind, name(memory_id), limit=limit)}"


def marked(text: str, validities: Mapping[str, Validity], *, drops_abandoned: bool) -> str:
    """`text` with each memory's marks after its id. Stored text is quoted, so it ends no line."""
    endings = {f", {name(memory_id)})": found for memory_id, found in validities.items()}
    lines: list[str] = []
    for one in text.split("\n"):
        found = endings.get(one[one.rfind(', "' if one.endswith('")') else ", ") :])
        if found is None or not one.startswith("- "):
            lines.append(one)
        elif not (found.abandoned and drops_abandoned):
            lines.append(f"{one[:-1]}{''.join(f', {mark}' for mark in _marks(found))})")
    following = [*lines[1:], ""]
    return "\n".join(
        one
        for one, after in zip(lines, following, strict=True)
        if after.startswith("- ") or not one.startswith("## ")
    )


def _marks(validity: Validity) -> list[str]:
    marks = ["pinned"] * validity.pinned
    if validity.stale:
        marks.append(f"stale: {min(change.how for change in validity.changes)}")
    if validity.branch:
        state = "abandoned" if validity.abandoned else "unmerged"
        marks.append(f"{state} branch {name(validity.branch)}")
    return marks
