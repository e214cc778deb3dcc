"""Takes tasks back from owners that have died or gone quiet."""

import logging

from brain.bus import presence
from brain.core.memory import Memory
from brain.core.saving import Draft
from brain.core.tasks import lesson_of, taken_back
from brain.store import memories, tasks
from brain.store.tasks import UnderWay
from brain.workers.duties import Services
from brain.workers.memory_writer import MemoryWriter

log = logging.getLogger(__name__)
_GRACE_S = 1.5


class TaskCare:
    def __init__(self, services: Services) -> None:
        self._database, self._redis = services.database, services.bus.redis

    async def take_back_tasks(self) -> None:
        async with self._database.connection() as db:
            found = await tasks.under_way(db)
        gone = await presence.gone(self._redis, (t.owner_session or "" for t in found), _GRACE_S)
        for seen in found:
            if seen.owner_session in gone:
                await self._take_back(seen, "died or lost its connection")
            elif seen.overdue:
                await self._take_back(seen, "reported no progress in time")

    async def _take_back(self, seen: UnderWay, why: str) -> None:
        async with self._database.transaction() as db:
            await memories.lock(db, seen.project)
            task = await tasks.by_id(db, seen.project, seen.id)
            if task is None or task.updated_at != seen.updated_at:
                return  # Its owner, or another watchdog, got there first.
            task = taken_back(task, why, await tasks.now(db))
            await tasks.save(db, seen.project, task)
            if task.status == "failed":
                lesson = Memory(
                    project=seen.project,
                    type="lesson",
                    content=lesson_of(task),
                    author="watchdog",
                    source="watchdog",
                    session=task.id,
                    created_at=task.updated_at,
                )
                await MemoryWriter(seen.project).save(db, Draft(lesson))
        log.info("Task %s is %s: its owner %s", task.id, task.status, why)
