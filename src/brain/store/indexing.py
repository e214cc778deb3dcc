"""Keeps passages, term counts and the embedding backlog in step with the memories."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial

from brain.core.memory import Memory
from brain.core.passages import passages
from brain.store.database import Connection
from brain.store.queries import query

_sql = partial(query, "indexing")
_MAX_COUNT = 8


@lru_cache(maxsize=16_384)
def lexeme(project: str, term: str) -> str:
    """A term as it is stored: hashed, since a GIN index never drops a key, even after `forget`.

    The project is hashed in, so that each scope has posting lists and counts of its own.
    """
    digest = hashlib.blake2b(f"{project}\0{term}".encode(), digest_size=6).digest()
    return base64.b64encode(digest).decode()


def _tsvector(project: str, counts: Mapping[str, int]) -> str:
    """The positions are made up. Their number is the term's count."""
    return " ".join(
        f"'{lexeme(project, term)}':{'1,2,3,4,5,6,7,8'[: 2 * min(count, _MAX_COUNT) - 1]}"
        for term, count in counts.items()
    )


def rows(memory: Memory) -> list[tuple[int, int, int, str]]:
    """Each passage's start, stop, length and lexemes."""
    return [
        (passage.start, passage.stop, passage.length, _tsvector(memory.project, passage.counts))
        for passage in passages(memory)
    ]


async def add(db: Connection, memories: Sequence[Memory]) -> None:
    for project in sorted({memory.project for memory in memories}):
        found = [(m.id, *row) for m in memories if m.project == project for row in rows(m)]
        await db.execute(_sql("add"), project, *zip(*found, strict=True))


async def remove(db: Connection, memory: Memory) -> None:
    await db.execute(_sql("remove"), memory.project, memory.id)
