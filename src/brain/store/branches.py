"""Memories that were saved on branches."""

from collections.abc import Iterable
from functools import partial

from brain.core.memory import Memory
from brain.store import memories
from brain.store.database import Connection
from brain.store.queries import query

_sql = partial(query, "branches")


async def unmerged(
    db: Connection, project: str, most: int, *, abandoned: bool
) -> dict[str, dict[str, object]]:
    """The origins of live memories, by id and the newest first."""
    return {row[0]: row[1] for row in await db.fetch(_sql("unmerged"), project, abandoned, most)}


async def replacing(db: Connection, project: str, ids: Iterable[str]) -> list[Memory]:
    """The live memories that take the place of any of these on their branches, oldest first."""
    return await memories.fetch(db, _sql("replacing"), project, list(ids))
