"""Wakes an embedding worker when vectors are owed. What is owed is in Postgres."""

import asyncio
from contextlib import suppress

from brain.bus import keys
from brain.bus.connection import Redis
from brain.schemas.errors import BrainError

_RING_GAP_S = 0.04
_BUSY_MS = 300


async def ring(redis: Redis, busy_ms: int = 0) -> None:
    await redis.script("ring", [keys.BACKLOG_BELL, keys.WRITERS_BUSY], busy_ms)


async def wait(redis: Redis, wait_s: float) -> None:
    await redis.pop(keys.BACKLOG_BELL, 1, wait_s)


async def writers_busy(redis: Redis) -> bool:
    """Whether writes are arriving back to back."""
    return bool(await redis.command("EXISTS", keys.WRITERS_BUSY))


class Ringer:
    """Rings after writes without making them wait, once for each few in a burst."""

    def __init__(self, redis: Redis) -> None:
        self._redis, self._wanted = redis, asyncio.Event()

    def ring(self) -> None:
        self._wanted.set()

    async def run(self) -> None:
        while True:
            in_burst = self._wanted.is_set()
            await self._wanted.wait()
            self._wanted.clear()
            with suppress(BrainError):  # The watchdog rings for whatever is missed.
                await ring(self._redis, _BUSY_MS * in_burst)
            await asyncio.sleep(_RING_GAP_S)
