"""What becomes of the memories in force that two projects both have, when the two are merged."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from brain.core.memory import Memory


@dataclass
class Combined:
    changed: dict[str, Memory] = field(default_factory=dict)
    repeats: int = 0
    superseded: int = 0


def combine(moving: Sequence[Memory], staying: Sequence[Memory], at: datetime) -> Combined:
    """Of two decisions on a topic the later holds. Of two repeats, one is the other's history."""
    result, now = Combined(), {memory.id: memory for memory in (*moving, *staying)}

    def give_way(loser: Memory, winner: Memory) -> None:
        if loser.hash == winner.hash:
            now[winner.id] = _with_repeat(winner, loser)
            result.repeats += 1
        else:
            result.superseded += 1
        now[loser.id] = loser.superseded(winner.id, at)

    decided = {(m.topic_key, m.saved_on): m for m in staying if m.topic}
    for memory in moving:
        if rival := decided.get((memory.topic_key, memory.saved_on)):
            is_later = memory.created_at > rival.created_at and memory.hash != rival.hash
            give_way(*((rival, memory) if is_later else (memory, rival)))

    alike = defaultdict(list)
    for memory in staying:
        alike[_role(memory)].append(memory.id)
    for memory in (now[one.id] for one in moving):
        twins = (now[found] for found in alike[_role(memory)])
        # A memory has one topic, so decisions on two never merge.
        twin = next((t for t in twins if t.live and not (t.topic and memory.topic)), None)
        if memory.live and twin:
            give_way(*((twin, memory) if memory.topic else (memory, twin)))

    result.changed = {m.id: now[m.id] for m in (*moving, *staying) if now[m.id] != m}
    return result


def _role(memory: Memory) -> tuple[object, ...]:
    """A branch's memory ends with the branch, and a note's with the note."""
    return memory.hash, memory.saved_on, memory.file


def _with_repeat(kept: Memory, repeat: Memory) -> Memory:
    verdicts = dict.fromkeys([*kept.stands_with, *repeat.stands_with])
    merged = kept.repeated_by(repeat)
    replaces = [*dict.fromkeys([*kept.replaces, *repeat.replaces])]
    return replace(
        merged,
        priority=max(kept.priority, repeat.priority),
        origin=kept.origin and kept.origin | ({"replaces": replaces} if replaces else {}),
        stands_with=[one for one in verdicts if one != kept.id],
    )
