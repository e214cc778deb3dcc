"""Shows the review queue in a reply that every host passes on whole."""

from collections.abc import Iterable

from brain.core.passages import excerpt
from brain.schemas.fields import compact
from brain.schemas.review import Item, Reason

MOST = 60
"""More items than this never fit in one reply."""
TEXT_CHARS = 280
NO_CHECKOUT = (
    "Stale and abandoned memories are not listed: only a caller with a checkout sees them."
)
_ROOM = 7200


def item(
    memory_id: str,
    reason: Reason,
    content: str,
    evidence: str,
    other: str | None = None,
    other_content: str | None = None,
) -> Item:
    return Item(
        id=memory_id,
        reason=reason,
        content=excerpt(content, TEXT_CHARS),
        evidence=excerpt(evidence, TEXT_CHARS),
        other=other,
        other_content=other_content and excerpt(other_content, TEXT_CHARS),
        truncated=max(len(content), len(other_content or "")) > TEXT_CHARS or None,
    )


def fitting(items: Iterable[Item]) -> list[Item]:
    """As many of the first items as fit."""
    kept, room = [], _ROOM
    for one in items:
        if (room := room - len(compact(one.to_json())) - 1) < 0:
            break
        kept.append(one)
    return kept
