"""Whether a change reached a branch under other commit ids: squashed, rebased or cherry-picked."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import combinations, groupby

Lines = Counter[bytes]
_WORDY = re.compile(rb"[\w\x80-\xff]")


def lines_of(content: bytes) -> Lines:
    return Counter(content.splitlines())


def share_applied(changes: Sequence[tuple[Lines, Lines, Lines]]) -> float:
    """Of the lines with words that a change adds, the share that another change adds too.

    Each file is given as it was at the start, after the change, and after the other.
    """
    added = found = 0
    for start, changed, other in changes:
        wordy = {line for line in changed - start if _WORDY.search(line)}
        added, found = added + len(wordy), found + len(wordy & (other - start).keys())
    return found / added if added else 0


def was_applied(changed: Lines, versions: Sequence[Lines]) -> bool:
    """Whether, between two of the versions, the file gained and lost all that `changed` does.

    `versions` start with the one from which `changed` was made, and follow the branch from there.
    Lines are counted, not placed, so other changes to the file and resolved conflicts do not hide
    it. A change that only moves lines cannot be recognised.
    """
    start = versions[0]
    gains = {line: changed[line] - start[line] for line, _ in changed.items() ^ start.items()}
    # Rewriting a line also removes it, and any change may add a blank line or a brace. So unless
    # the change adds words, the file's length has to agree too.
    adds_words = any(gain > 0 and _WORDY.search(line) for line, gain in gains.items())
    growth = 0 if adds_words else sum(gains.values())
    progress = (
        (0 if adds_words else version.total(), [version[line] for line in gains])
        for version in versions
    )
    steps = [step for step, _ in groupby(progress)] if gains else []
    return any(
        new_length - old_length == growth
        and all(
            (new - old) / gain >= 1
            for old, new, gain in zip(before, after, gains.values(), strict=True)
        )
        for (old_length, before), (new_length, after) in combinations(steps, 2)
    )
