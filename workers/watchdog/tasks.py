"""Takes tasks back from owners that have died or stopped working."""

import logging
from datetime import timedelta

from brain.bus import presence
from brain.core.notices import Kind
from brain.core.tasks import taken_back
from brain.store import memories, tasks
from brain.store.tasks import UnderWay
from brain.workers.duties import Services
from brain.workers.task_writer import TaskWriter

log = logging.getLogger(__name__)
_GRACE_S = 1.5
_LONGEST_GAP = timedelta(seconds=3.5)
"""Patrols come at most three seconds apart. After a longer gap, the machine has slept."""


class TaskCare:
    def __init__(self, services: Services) -> None:
        self._database, self._redis = services.database, services.bus.redis

    async def take_back_tasks(self) -> None:
        async with self._database.connection() as db:
            if not (owners := {task.owner_session or "" for task in await tasks.under_way(db)}):
                return
            signs = await presence.signs_of_life(self._redis, owners)
            await tasks.keep_time(db, signs, _LONGEST_GAP)
            found = await tasks.under_way(db)
        gone = await presence.gone(self._redis, owners, _GRACE_S)
        for seen in found:
            if seen.overdue or seen.owner_session in gone:
                await self._take_back(seen, dead=seen.owner_session in gone)

    async def _take_back(self, seen: UnderWay, *, dead: bool) -> None:
        project, writer = seen.project, TaskWriter(seen.project)
        why = "died or lost its connection" if dead else "reported no progress in time"
        told = "you seemed to have died" if dead else "you were idle for longer than its timeoutMs"
        async with self._database.transaction() as db:
            await memories.lock(db, project)
            task = await tasks.by_id(db, project, seen.id)
            if task is None or task.updated_at != seen.updated_at:
                return  # Its owner, or another watchdog, got there first.
            after = taken_back(task, why, await tasks.now(db))
            await writer.save(db, task, after)
            await writer.tell_owner(db, task, Kind.LOST, told)
            if dead and seen.owner_session:
                await tasks.presume_dead(db, project, task.id, seen.owner_session)
        await writer.after_commit(self._redis)
        log.info("Task %s is %s: its owner %s", task.id, after.status, why)
