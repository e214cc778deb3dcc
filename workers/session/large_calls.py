"""Keeps one project's large write from using up the connections that other projects need.

Such a write holds its scope's lock for seconds. The project's other calls wait for it here, and
not in Postgres, where each would hold a connection. It also takes a whole core, so the embedding
worker is asked to leave the others to queries.
"""

import asyncio
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

from brain.bus import backlog_bell
from brain.bus.connection import Redis
from brain.bus.worker import Route
from brain.schemas.errors import BrainError
from brain.schemas.fields import Model
from brain.schemas.tool import Call

_LARGE_CHARS = 20_000
_AT_ONCE = 2
_BUSY_MS = 500


class LargeCalls:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._room = asyncio.Semaphore(_AT_ONCE)

    def queued(self, route: Route) -> Route:
        async def handle(call: Call, request: Any) -> Model:
            project = call.caller.project
            if len(str(call.arguments)) > _LARGE_CHARS:
                async with self._turns.setdefault(project, asyncio.Lock()), self._room:
                    saying = asyncio.create_task(self._say_busy())
                    try:
                        return await route.handle(call, request)
                    finally:
                        saying.cancel()
            if turn := self._turns.get(project):
                async with turn:
                    pass
            return await route.handle(call, request)

        return Route(route.tool, handle)

    async def _say_busy(self) -> None:
        while True:
            with suppress(BrainError):
                await backlog_bell.ring(self._redis, _BUSY_MS)
            await asyncio.sleep(_BUSY_MS / 2000)
