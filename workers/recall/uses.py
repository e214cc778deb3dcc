"""Counts how often memories are used, off the path of the reads that use them."""

import asyncio
from collections import Counter
from collections.abc import Iterable

from brain.bus.failing_work import FailingWork
from brain.store import memories
from brain.store.database import Database


class Uses:
    def __init__(self, database: Database, failing: FailingWork | None = None) -> None:
        self._database, self._failing = database, failing or FailingWork()
        self._unsaved: Counter[str] = Counter()
        self._any = asyncio.Event()

    def count(self, memory_ids: Iterable[str]) -> None:
        self._unsaved.update(memory_ids)
        self._any.set()

    async def keep_saving(self) -> None:
        while True:
            await self._any.wait()
            await asyncio.sleep(0.5)
            self._any.clear()
            if await self._failing.attempt("count_uses", self._save):
                self._any.set()

    async def _save(self) -> None:
        uses = self._unsaved.copy()
        async with self._database.connection() as db:
            await memories.count_uses(db, uses)
        self._unsaved -= uses
