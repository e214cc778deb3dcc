"""Gathers history's evidence of which files a query is about."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from itertools import chain

from brain.core import episodes
from brain.core.file_names import FileNames
from brain.core.keywords import Keywords
from brain.core.locating import fusion, reports
from brain.core.locating.reports import Report
from brain.core.locating.votes import MOST_FILES, Tally, Voter
from brain.schemas.history import LikelyFile, Vote, Votes
from brain.store import episode_search
from brain.store.database import Database
from brain.store.episode_search import Selection, Stored
from brain.workers.episode_finder import EpisodeFinder, Found

_LEADERS = 100


@dataclass
class Poll:
    report: Report
    names: FileNames
    votes: Votes = field(default_factory=Votes)

    def add_events(self, found: Sequence[Found]) -> None:
        """They were found by meaning too, so they speak for a query that shares no word."""
        strong = [one.stored for one in found if not one.evidence.weak]
        for path, score in _by_rank(strong, self.names).items():
            self.votes.files.setdefault(path, Vote()).events = round(score, 4)

    def likeliest(self, most: int) -> list[LikelyFile]:
        return fusion.rank_by_history(self.report, self.votes, most)


async def poll(
    database: Database, finder: EpisodeFinder, project: str, query: str, only: Selection, rows: int
) -> Poll | None:
    """Hears about `rows` episodes: those with the rarest terms. None if nothing is learned."""
    report = reports.read(query)
    async with database.connection() as db:
        if not (history := await episode_search.history(db, project, list(report.words))):
            return None
        names, keywords = await finder.file_names(db, history), history.keywords
        in_title = {term: keywords.frequencies.get(term, 0) for term in report.title}
        rare = {*Keywords.weigh(in_title, 0, 0).rarest(rows * 0.6), *keywords.rarest(rows * 0.4)}
        if not rare:
            return Poll(report, names)
        found = await episode_search.changes(db, history, only.also(rare), rows, MOST_FILES)
        voters = [
            Voter(at, length / keywords.mean_length, terms, [*map(names.latest, files)])
            for at, length, terms, files in found
        ]
        rarities = {term: round(keywords.rarities[term], 2) for term in history.terms.values()}
        tally = Tally(report, voters, rarities)
        marks = {p: [*map(episodes.touching, names.all_of(p))] for p in tally.leaders(_LEADERS)}
        counts = await episode_search.frequencies(db, history, [*chain(*marks.values())])
    files = {p: tally.vote(p, sum(counts.get(mark, 0) for mark in marks[p])) for p in marks}
    return Poll(report, names, Votes(files=files, rarities=rarities))


def most_changed(latest_first: Sequence[Stored], names: FileNames, most: int) -> list[LikelyFile]:
    """For a question with no subject, such as what happened yesterday."""
    votes = _by_rank(latest_first, names)
    whole = sum(votes.values())
    best = nlargest(most, votes, key=votes.__getitem__)
    return [LikelyFile(path=path, score=round(votes[path] / whole, 3)) for path in best]


def _by_rank(best_first: Sequence[Stored], names: FileNames) -> dict[str, float]:
    votes: defaultdict[str, float] = defaultdict(float)
    for rank, one in enumerate(best_first):
        for path in one.episode.files[:MOST_FILES]:
            votes[names.latest(path)] += 1 / (rank + 5) / one.file_count**0.5
    return votes
