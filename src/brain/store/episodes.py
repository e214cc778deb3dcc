"""Adds and removes episodes, with their word counts, owed vectors and bookmarks."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import NamedTuple

from brain.core import episodes as rules
from brain.schemas.episodes import Episode, Kind
from brain.store import indexing, memories
from brain.store.database import Connection
from brain.store.queries import query

_sql = partial(query, "episodes")
_COLUMNS = {"id", "source", "at", "author", "text", "files"}


class Indexed(NamedTuple):
    """An episode as a row."""

    id: str
    source: str
    at: datetime
    author: str
    learner: str | None
    hash: bytes
    length: int
    text: str
    files: str
    details: str
    lexemes: str


class Present(NamedTuple):
    id: str
    seq: int
    hash: bytes
    learner: str | None
    source: str
    has_files: bool
    session: str | None
    length: int


def indexed(project: str, episode: Episode, learner: str | None) -> Indexed:
    """Call it in a thread: a batch takes tens of milliseconds."""
    words = rules.words(episode)
    details = episode.model_dump_json(exclude=_COLUMNS | {"record", "learner"})
    files = json.dumps(episode.files)
    return Indexed(
        *(episode.id, episode.source, episode.at, episode.author, learner),
        hashlib.blake2b(f"{episode.text}{files}{details}".encode(), digest_size=8).digest(),
        *(words.total(), episode.text, files, details),
        indexing.tsvector(project, {**words, **dict.fromkeys(rules.marks(episode), 1)}),
    )


async def lock(db: Connection, project: str, label: str | None = None) -> int:
    """Wait for the others who change the project's episodes. Returns its scope's id."""
    while not (scope_id := await db.fetchval(_sql("lock"), project)):
        await memories.lock(db, project, label=label)
        await db.execute(_sql("start_history"), project)
    return int(scope_id)


async def present(db: Connection, project: str, ids: Iterable[str]) -> dict[str, Present]:
    return {row[0]: Present(*row) for row in await db.fetch(_sql("stored"), project, list(ids))}


async def add(db: Connection, scope_id: int, rows: Sequence[Indexed]) -> None:
    if rows:
        await db.execute(_sql("add"), scope_id, *zip(*rows, strict=True))


async def remove(db: Connection, scope_id: int, seqs: Sequence[int]) -> None:
    if seqs:
        await db.execute(_sql("remove"), scope_id, seqs)


async def removable(
    db: Connection, scope_id: int, kind: Kind, learner: str | None, most: int
) -> list[int]:
    """With no `learner`, everyone's."""
    return [row[0] for row in await db.fetch(_sql("removable"), scope_id, kind, learner, most)]


async def count_marked(db: Connection, project: str, mark: str) -> int:
    return int(await db.fetchval(_sql("count_marked"), indexing.lexeme(project, mark)))


async def bookmarks(
    db: Connection, project: str, kind: Kind, keys: Sequence[str]
) -> dict[str, str]:
    return {row[0]: row[1] for row in await db.fetch(_sql("bookmarks"), project, kind, keys)}


async def save_bookmarks(
    db: Connection, scope_id: int, kind: Kind, learner: str | None, places: Mapping[str, str]
) -> None:
    values = (list(places), list(places.values()))
    await db.execute(_sql("save_bookmarks"), scope_id, kind, learner, *values)


async def drop_bookmarks(db: Connection, scope_id: int, kind: Kind, learner: str | None) -> None:
    await db.execute(_sql("drop_bookmarks"), scope_id, kind, learner)
