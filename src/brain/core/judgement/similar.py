"""Whether a stored lesson or capsule bears on a task.

`similarity` is the scaled cosine between the task and the memory, or None without vectors.
`words` is the weighted share of the task's terms that the memory has.
"""

_BEARS = 0.36
_SAME = 0.62
_WORDS_WEIGHT = 0.2
"""Small, as a task in the other language shares no words, and one about the same table many."""
_BEARS_BY_WORDS = 0.2
_SAME_BY_WORDS = 0.6


def is_similar(similarity: float | None, words: float) -> bool:
    if similarity is None:
        return words >= _BEARS_BY_WORDS
    return similarity + _WORDS_WEIGHT * words >= _BEARS


def is_same_way(similarity: float | None, words: float) -> bool:
    """Whether they read very much alike, as opposites also do. `credit` decides what counts."""
    if similarity is None:
        return words >= _SAME_BY_WORDS
    return similarity + _WORDS_WEIGHT * words >= _SAME
