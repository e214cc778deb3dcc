"""Follows a file's name through the renames in a project's history."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

_MOST_FORMER = 50


class FileNames:
    def __init__(self, renames: Iterable[Mapping[str, str]]) -> None:
        """`renames` has those of each commit, the oldest first."""
        self._former: defaultdict[str, list[str]] = defaultdict(list)
        for moves in renames:
            carried = {new: [*self._former.pop(old, ()), old] for old, new in moves.items()}
            for new, names in carried.items():
                self._former[new] += names
        # A name that a file was moved to is that file's own, whoever had it before.
        self._latest = {old: new for new, names in self._former.items() for old in names}
        self._latest |= {new: new for new in self._former}

    def latest(self, path: str) -> str:
        return self._latest.get(path, path)

    def all_of(self, path: str) -> list[str]:
        """The name given, and the others that its file has had."""
        latest = self.latest(path)
        return list(dict.fromkeys([path, latest, *self._former.get(latest, ())[-_MOST_FORMER:]]))
