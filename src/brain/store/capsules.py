"""Capsules, where a search will not do."""

from brain.core.memory import Memory
from brain.store import memories
from brain.store.database import Connection
from brain.store.queries import query


async def newest(db: Connection, project: str, limit: int) -> list[Memory]:
    return await memories.fetch(db, query("capsules", "newest"), project, limit)
