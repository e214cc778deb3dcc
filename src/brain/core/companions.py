"""Files that nearly always change together."""

from collections import Counter
from collections.abc import Collection, Sequence

from brain.schemas.history import Companion

MOST_FILES = 20
"""A larger commit is a sweep, and says nothing of what belongs together."""
LOOKED_AT = 40
"""A file's latest commits. Older ones may be about code that has gone."""
_FEWEST_TOGETHER = 4
_NEARLY_ALWAYS = 0.8
_ENOUGH_OTHERS = 10
_MOST_NAMED = 3


def of(path: str, commits: Sequence[Collection[str]]) -> list[Companion]:
    """`commits` has the files of each commit that changed `path`."""
    together = Counter(other for files in commits for other in sorted(files) if other != path)
    return [
        Companion(file=path, path=other, together=count, of=len(commits))
        for other, count in together.most_common(_MOST_NAMED)
        if count >= max(_FEWEST_TOGETHER, _NEARLY_ALWAYS * len(commits))
    ]


def changes_with_everything(companion: Companion, latest: Sequence[Collection[str]]) -> bool:
    """As a changelog does. `latest` has the files of the project's latest commits."""
    others = [files for files in latest if companion.file not in files]
    having = sum(companion.path in files for files in others)
    return len(others) >= _ENOUGH_OTHERS and having > len(others) / 2
