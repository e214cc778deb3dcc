"""The files that matching episodes changed, as evidence of where a query's work lies."""

from collections import Counter
from collections.abc import Sequence

from brain.core.file_names import FileNames
from brain.schemas.history import LikelyFile
from brain.store.episode_search import Stored

_MOST_FILES = 10


def voted_for(best_first: Sequence[Stored], names: FileNames) -> list[LikelyFile]:
    votes: Counter[str] = Counter()
    for rank, one in enumerate(best_first):
        for path in one.episode.files:
            votes[names.latest(path)] += 1 / (rank + 5) / one.file_count**0.5
    return [LikelyFile(path=path, score=round(n, 3)) for path, n in votes.most_common(_MOST_FILES)]
