"""History's evidence: the files that were changed by episodes which read like the query."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from heapq import nlargest
from typing import NamedTuple

from brain.core.locating.reports import Report
from brain.schemas.history import Vote

MOST_FILES = 30
"""A change to more files than this says nothing about any of them."""
_BEST_VOTERS = 200
_HALF_LIFE = timedelta(days=730)
_WEIGHT_OF_THE_OLDEST = 0.25


class Voter(NamedTuple):
    at: datetime
    length: float
    """As a multiple of the mean."""
    terms: Collection[str]
    """Those of the query that it has."""
    files: Sequence[str]
    """By today's names."""


class Tally:
    def __init__(
        self, report: Report, voters: Sequence[Voter], rarities: Mapping[str, float]
    ) -> None:
        self._rarities = rarities
        self._alike: defaultdict[str, float] = defaultdict(float)
        self._titled: defaultdict[str, dict[str, float]] = defaultdict(dict)
        # Age is counted from the latest voter, so a project that has rested loses nothing.
        latest = max((voter.at for voter in voters), default=datetime.min)  # noqa: DTZ901
        weights = {term: report.words.get(term, 0) * rarity for term, rarity in rarities.items()}
        title, matches = set(report.title), []
        for voter in voters:
            freshness = _WEIGHT_OF_THE_OLDEST + 0.5 ** ((latest - voter.at) / _HALF_LIFE)
            match = sum([weights[term] for term in voter.terms]) / (4 + voter.length)
            matches.append((match, freshness, voter.files))
            for term in title.intersection(voter.terms):
                for path in voter.files:
                    counts = self._titled[path]
                    counts[term] = counts.get(term, 0) + len(voter.files) ** -0.5
        best = nlargest(_BEST_VOTERS, matches, key=lambda one: one[0])
        for match, freshness, files in best:
            for path in files:
                self._alike[path] += (
                    (match / (best[0][0] or 1)) ** 3 * freshness / len(files) ** 0.5
                )

    def leaders(self, most: int) -> list[str]:
        """Up to `most` by each of the two measures."""
        alike = nlargest(most, self._alike, key=self._alike.__getitem__)
        titled = nlargest(most, self._titled, key=lambda path: self._messages(path, 0))
        return list(dict.fromkeys([*alike, *titled]))

    def vote(self, path: str, changes: int) -> Vote:
        """`changes` counts all its episodes: a file that always changes matches by chance."""
        alike = (self._alike.get(path, 0) / (changes + 10) ** 0.7) ** 0.5
        return Vote(alike=round(alike, 4), messages=round(self._messages(path, changes), 3))

    def _messages(self, path: str, changes: int) -> float:
        """BM25 of the title, with all the messages of a file's changes as one text."""
        counts = self._titled.get(path, {}).items()
        return sum([self._rarities[term] * n / (n + 0.6 + changes / 50) for term, n in counts])
