"""What only the injection reads."""

from collections.abc import Collection
from datetime import timedelta
from functools import partial

from brain.core.addresses import names_of
from brain.core.memory import Memory
from brain.schemas.continuity import OpenEntry
from brain.schemas.records import TaskRecord
from brain.schemas.tool import Caller
from brain.store import memories
from brain.store.database import Connection
from brain.store.queries import query
from brain.store.submodules import as_seen_from_above, widened

_sql = partial(query, "briefing")
_AFTER_AN_END, _AFTER_A_DEATH = timedelta(days=1), timedelta(days=3)


async def _memories(db: Connection, name: str, caller: Caller, *more: object) -> list[Memory]:
    sql, values = widened(_sql(name), caller.submodules, caller.project, *more)
    found = await memories.fetch(db, sql, *values)
    return [as_seen_from_above(memory, caller.submodules) for memory in found]


async def pinned(db: Connection, caller: Caller, limit: int) -> list[Memory]:
    return await _memories(db, "pinned", caller, limit)


async def lessons(db: Connection, caller: Caller, limit: int) -> list[Memory]:
    """The latest."""
    return await _memories(db, "lessons", caller, limit)


async def written(db: Connection, caller: Caller, limit: int) -> list[Memory]:
    """The latest memories that are not parts of an imported note."""
    return await _memories(db, "written", caller, limit, caller.session)


async def checkpoints(
    db: Connection, project: str, live: Collection[str], limit: int
) -> tuple[list[OpenEntry], int]:
    """The latest that still need attention, and how many do.

    One that brain saved by itself goes when its session ends. One that an agent saved and left open
    stays for a day, or longer if the agent died, perhaps in the middle of its risky step.
    """
    ages = (_AFTER_AN_END, _AFTER_A_DEATH)
    rows = await db.fetch(_sql("checkpoints"), project, limit, list(live), *ages)
    found = [OpenEntry(id=row[0], text=row[1], agent=row[2], at=row[3]) for row in rows]
    return found, rows[0][4] if rows else 0


async def own_tasks(db: Connection, caller: Caller, limit: int) -> list[TaskRecord]:
    """Those that it has claimed, then those assigned to it."""
    values = (caller.project, caller.session, names_of(caller), limit)
    return [TaskRecord.model_construct(**row) for row in await db.fetch(_sql("own_tasks"), *values)]
