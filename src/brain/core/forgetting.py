"""What else has to go, or be named, when a memory is forgotten."""

import re
from collections.abc import Iterable, Sequence

from brain.core.memory import Memory

_MARK = "[forgotten]"
_DISTINCT_BYTES = 12
"""A shorter text may stand inside a checkpoint by chance."""


def earlier_versions(memory: Memory, versions: Sequence[Memory]) -> list[Memory]:
    """Those of all its `versions` that are history, apart from the ones that replaced it."""
    by_id, later = {version.id: version for version in versions}, {memory.id}
    while (successor := by_id.get(memory.superseded_by or "")) and successor.id not in later:
        later.add(successor.id)
        memory = successor
    return [version for version in versions if version.id not in later and not version.live]


def texts_of(memories: Iterable[Memory]) -> list[str]:
    """What a checkpoint may hold of them: a whole text, or an outcome's task, its first line."""
    found = [
        text
        for memory in memories
        for text in (memory.content, memory.content.partition("\n")[0] * _is_outcome(memory))
    ]
    return list(dict.fromkeys(" ".join(text.split()) for text in found if text.strip()))


def _is_outcome(memory: Memory) -> bool:
    tells_how_it_went = re.search(r"\n(?:Succeeded\.|1\. )", memory.content)
    return not memory.file and bool(memory.type == "lesson" or memory.standing or tells_how_it_went)


def without(checkpoint: str, texts: Sequence[str]) -> str | None:
    """The checkpoint with the texts cut out, or None if it is nothing but one of them."""
    spaced = " ".join(checkpoint.split())
    if spaced in texts:
        return None
    for text in texts:
        if len(text.encode()) >= _DISTINCT_BYTES and text in spaced:
            words = r"(?u:\s)+".join(map(re.escape, text.split()))
            checkpoint = re.sub(rf"(?<!\w){words}(?!\w)", _MARK, checkpoint, flags=re.ASCII)
    return checkpoint
