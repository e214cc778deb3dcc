"""Searches a project's episodes: both legs, then the ranking that memories have."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from brain.core import ranking
from brain.core.episodes import EMBEDDED_CHARS
from brain.core.file_names import FileNames
from brain.core.keywords import query_terms
from brain.core.ranking import Candidate
from brain.core.tokens import is_mostly_cjk
from brain.core.vectors import Probe, from_text
from brain.schemas.embedding import Embed, Embedded
from brain.schemas.errors import BrainError
from brain.store import episode_search
from brain.store.database import Connection, Database
from brain.store.episode_search import History, Selection, Stored
from brain.workers.finder import Finder

_LEG = 40
_EMBED_WAIT_S = 2.5
_MOST_CACHED = 100


@dataclass(frozen=True)
class Found:
    stored: Stored
    evidence: Candidate


@dataclass
class Findings:
    found: list[Found] = field(default_factory=list)
    terms: Sequence[str] = ()
    shortfall: str | None = None
    """What kept this from being a full search."""


class EpisodeFinder:
    def __init__(self, database: Database, finder: Finder) -> None:
        self._database, self._finder = database, finder
        self._names: dict[int, tuple[int, FileNames]] = {}

    async def find(
        self, project: str, text: str, only: Selection, now: datetime, limit: int
    ) -> Findings:
        findings, leg = Findings(terms=query_terms(text)), max(_LEG, limit)
        embedding = self._finder.embed(Embed(text=text.strip()[:EMBEDDED_CHARS]), _EMBED_WAIT_S)
        async with self._database.connection() as db:
            if not (history := await episode_search.history(db, project, findings.terms)):
                return findings
            seqs = await episode_search.by_keyword(db, history, only, leg)
        embedded = await embedding
        async with self._database.connection() as db:
            if isinstance(embedded, BrainError):
                probe, findings.shortfall = None, f"Searched by keyword only. {embedded}"
            else:
                probe = await _probe(db, history, embedded)
                seqs += await episode_search.nearest(db, history, only, probe, leg)
            candidates = await episode_search.candidates(db, history, probe, seqs)
            ranked = ranking.score(candidates, history.keywords, None, now)
            best = await episode_search.by_seqs(db, [one.place for one in ranked[:limit]])
        evidence, in_cjk = {one.place: one for one in ranked}, is_mostly_cjk(text)
        same_script = {one.seq: is_mostly_cjk(one.episode.text) == in_cjk for one in best}
        findings.found = [Found(one, evidence[one.seq]) for one in best]
        hits = [one.evidence for one in findings.found]
        ranking.grade(hits, ranked, history.keywords, lambda hit: same_script[hit.place])
        return findings

    async def file_names(self, db: Connection, history: History) -> FileNames:
        version, names = self._names.get(history.scope_id, (None, None))
        if names is None or version != history.version:
            if len(self._names) >= _MOST_CACHED:
                self._names.clear()
            names = FileNames(await episode_search.renames(db, history))
            self._names[history.scope_id] = history.version, names
        return names


async def _probe(db: Connection, history: History, embedded: Embedded) -> Probe:
    vector = from_text(embedded.vector)
    mean, count = await episode_search.mean_vector(db, history, embedded.model_id)
    centre = np.zeros_like(vector) if mean is None else mean
    return Probe.around(embedded.model_id, embedded.floor, vector, centre, count)
