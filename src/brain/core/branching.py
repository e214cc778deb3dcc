"""A memory from a branch takes another's place only on that branch, until it is merged.

Meanwhile the other stays in force, and the newer one lists it in its origin's `replaces`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from brain.core.memory import Memory


def on_one_branch(a: Memory, b: Memory) -> bool:
    """The default is a branch too. A reflog shows a branch to be the same after a rename."""
    logs = [(memory.origin or {}).get("log") for memory in (a, b)]
    return a.saved_on == b.saved_on or (logs[0] is not None and logs[0] == logs[1])


def replacing(memory: Memory, ids: Iterable[str]) -> Memory:
    """`memory`, set to supersede these as well when its branch is merged."""
    listed = [one for one in dict.fromkeys([*memory.replaces, *ids]) if one != memory.id]
    if not (memory.origin and listed):
        return memory
    # Its author has settled which of them holds where, so they are no conflict for a review.
    stands_with = list(dict.fromkeys([*memory.stands_with, *listed]))
    return replace(memory, origin=memory.origin | {"replaces": listed}, stands_with=stands_with)


def left_its_branch(before: Memory, after: Memory) -> bool:
    """As when it is merged, pinned, or said again on the default branch."""
    had_one = before.branch_origin or (before.origin and not after.origin)
    return bool(had_one) and after.live and not after.branch_origin


def landing(
    memory: Memory, replaced: Sequence[Memory], on_topic: Sequence[Memory], at: datetime
) -> list[Memory]:
    """What ends now that `memory` holds everywhere. Of two decisions, the one made last wins."""
    rivals = [one for one in on_topic if not one.branch_origin]
    winner = max([memory, *rivals], key=lambda one: (one.live, one.created_at))
    ended = {one.id: one for one in (memory, *replaced, *rivals) if one.id != winner.id}
    return [one.superseded(winner.id, at) for one in ended.values() if one.live]
