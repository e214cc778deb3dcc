"""Whether a change reached a branch under other commit ids: squashed, rebased or cherry-picked."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations, groupby

Lines = Counter[bytes]


def lines_of(content: bytes) -> Lines:
    return Counter(content.splitlines())


def was_applied(changed: Lines, versions: Sequence[Lines]) -> bool:
    """Whether, between two of the versions, the file gained and lost all that `changed` does.

    `versions` start with the one from which `changed` was made, and follow the branch from there.
    Lines are counted, not placed, so other changes to the file and resolved conflicts do not hide
    it. A change that only moves lines cannot be recognised.
    """
    gained, lost = changed - versions[0], versions[0] - changed
    wanted = [*gained.values(), *lost.values()]
    progress = (
        [*(version[line] for line in gained), *(-version[line] for line in lost)]
        for version in versions
    )
    steps = [counts for counts, _ in groupby(progress)]
    return any(
        all(now - then >= count for then, now, count in zip(before, after, wanted, strict=True))
        for before, after in combinations(steps, 2)
    )
