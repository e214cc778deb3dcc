"""What each of `brain_review`'s actions changes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from brain.core.memory import Memory
from brain.core.saving.verdicts import Refuse, Repeat

Settled = Repeat | Refuse


def suggestion(memory: Memory) -> Memory:
    """As it is stored until it is accepted: never in force, so no read or search shows it."""
    return replace(memory.superseded(None, memory.created_at), review_state="suggested")


def not_in_force(memory: Memory) -> Refuse | None:
    if memory.live:
        return None
    if memory.review_state == "suggested":
        return Refuse(f"{memory.id} is only a suggestion. Accept or retire it.")
    if memory.superseded_by:
        return Refuse(f"{memory.id} has been superseded by {memory.superseded_by}. Settle that.")
    return Refuse(f"{memory.id} is no longer in force. To bring it back, remember it again.")


def pin(memory: Memory, *, pinned: bool) -> Settled:
    if pinned and memory.area == "session":
        return Refuse(f"{memory.id} ends with its session. Remember it in another area first.")
    return not_in_force(memory) or Repeat(replace(memory, pinned=pinned))


def retire(memory: Memory, at: datetime) -> Settled:
    if memory.review_state in ("suggested", "retired"):
        return Repeat(replace(memory, review_state="retired"))
    retired = replace(memory.superseded(None, at), review_state="retired", pinned=False)
    return not_in_force(memory) or Repeat(retired)


def accept(memory: Memory, equals: Sequence[Memory], at: datetime) -> Settled:
    """`equals` are the live memories with its text or its topic, whose place it takes."""
    if memory.review_state != "suggested":
        return Refuse(f"{memory.id} is not a suggestion. If it still holds, confirm it.")
    accepted = replace(memory, review_state=None, superseded_at=None, superseded_by=None)
    for twin in (equal for equal in equals if equal.hash == memory.hash):
        accepted = _absorbing(accepted, twin)
    return Repeat(accepted, tuple(equal.superseded(memory.id, at) for equal in equals))


def reanchor(
    memory: Memory,
    hashes: Mapping[str, str],
    anchors: Sequence[dict[str, Any]],
    moved: Mapping[str, str],
    *,
    abandoned: bool,
) -> Settled:
    """A file that is gone stays in `files`, but nothing rests on it any more."""
    confirmed = replace(
        memory,
        files=list(dict.fromkeys(moved.get(path, path) for path in memory.files)),
        file_hashes=dict(hashes),
        anchors=list(anchors),
        origin=None if abandoned else memory.origin,
    )
    return not_in_force(memory) or Repeat(confirmed)


def let_both_stand(memory: Memory, other: Memory) -> Settled:
    return Repeat(replace(memory, stands_with=[*memory.stands_with, other.id]))


def merge(memory: Memory, other: Memory, at: datetime) -> Settled:
    """`memory` stays, unless only the other is a decision: a topic must not lose its decision."""
    kept, gone = (other, memory) if other.topic and not memory.topic else (memory, other)
    merged = replace(gone.superseded(kept.id, at), review_state="merged")
    return Repeat(_absorbing(kept, gone), (merged,))


def _absorbing(kept: Memory, gone: Memory) -> Memory:
    grounded = {*kept.file_hashes, *(anchor["path"] for anchor in kept.anchors)}
    return replace(
        kept,
        area=gone.area if kept.area == "knowledge" and gone.area != "session" else kept.area,
        priority=max(kept.priority, gone.priority),
        topic=kept.topic or gone.topic,
        tags=list(dict.fromkeys(kept.tags + gone.tags)),
        files=list(dict.fromkeys(kept.files + gone.files)),
        file_hashes=gone.file_hashes | kept.file_hashes,
        anchors=[*kept.anchors, *(a for a in gone.anchors if a["path"] not in grounded)],
        origin=kept.origin if gone.origin else None,  # Once said of main, it stays so.
        pinned=kept.pinned or gone.pinned,
        stands_with=list(dict.fromkeys(kept.stands_with + gone.stands_with)),
    )
