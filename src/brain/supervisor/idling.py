"""Decides when an unused stack falls asleep, and carries Redis's contents over the sleep."""

import asyncio
import fcntl
import json
import logging
import time
from contextlib import suppress

from brain.atomic_files import replacing
from brain.bus import contents, failures, heartbeats, presence
from brain.bus.connection import Redis
from brain.learning import following
from brain.schemas.errors import BrainError, Unavailable
from brain.schemas.tool import Queue
from brain.settings.home import Home
from brain.settings.logs import log_failure
from brain.settings.model import Settings
from brain.settings.sleep import Sleep
from brain.store import owed
from brain.supervisor.state import servers_digest

log = logging.getLogger(__name__)
_SHORTEST_S = 5
"""A call has reached its queue by this long after it was noted."""
_LOOK_AGAIN_S = 60
_LOOKING_S = 15


class Idling:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._sleep = settings, Sleep(settings.home)
        self._idle_s = max(settings.idle_stop_minutes * 60, _SHORTEST_S)
        self._used: int | None = None
        self._due = float("inf")

    def falls_asleep(self) -> bool:
        """Ask it often. Once it has said yes, callers wait for the next stack."""
        if not self._settings.idle_stop_minutes:
            return False
        # This clock stands still while the machine sleeps, and nobody can set it.
        now, used = time.monotonic(), self._sleep.last_use()
        if used != self._used:
            self._used, self._due = used, now + self._idle_s
        if now < self._due:
            return False
        self._due = now + min(self._idle_s, _LOOK_AGAIN_S)
        try:
            if asyncio.run(asyncio.wait_for(_is_needed(self._settings), _LOOKING_S)):
                return False
            self._sleep.begin()
        except Exception as error:  # noqa: BLE001 (in doubt it stays up, and cared for)
            if not isinstance(error, BrainError | OSError):
                log_failure("Looking for work that is owed", error)
            return False
        if self._sleep.last_use() != used:
            self._sleep.end()
            return False
        return True

    def save_redis(self) -> None:
        if self._settings.redis_url:
            return
        try:
            dumped = asyncio.run(self._dump())
            with replacing(self._sleep.redis_keys, 0o600) as file:
                file.write(json.dumps({servers_digest(self._settings): dumped}).encode())
        except (BrainError, OSError) as error:
            log.warning("Redis will wake empty: %s", error)

    def load_redis(self) -> None:
        """Before the workers start. Not if the stack has been given other servers."""
        with suppress(BrainError, OSError, ValueError, LookupError, TypeError):
            saved = json.loads(self._sleep.redis_keys.read_bytes())
            dumped = saved[servers_digest(self._settings)]
            asyncio.run(asyncio.wait_for(self._load(dumped), _LOOKING_S))
        self._sleep.redis_keys.unlink(missing_ok=True)

    async def _dump(self) -> list[contents.Dumped]:
        redis = Redis(self._settings.redis_address)
        try:
            return await contents.dump(redis)
        finally:
            await redis.close()

    async def _load(self, dumped: list[contents.Dumped]) -> None:
        redis = Redis(self._settings.redis_address)
        try:
            while True:
                with suppress(Unavailable):
                    await redis.command("PING")
                    return await contents.load(redis, dumped)
                await asyncio.sleep(0.02)
        finally:
            await redis.close()


async def _is_needed(settings: Settings) -> bool:
    redis = Redis(settings.redis_address)
    try:
        workers, team = await heartbeats.workers(redis), await presence.team(redis)
        # The watchdog has only chores, and always one that is about to run.
        jobs = [worker.running for worker in workers if worker.kind != Queue.WATCHDOG]
        jobs += [q.depth for q in await heartbeats.queues(redis) if q.name != Queue.WATCHDOG]
        # Agents of another release cannot wake it, nor can those that share only its Redis.
        can_wake = not settings.redis_url and await presence.all_of_this_release(redis, team)
        embeds = not any(worker.problem for worker in workers)
        return bool(
            any(jobs)
            or (team and not can_wake)
            or any(w.upgrade or (w.activity and not w.problem) for w in workers)
            or any(not failure.job.parked for failure in await failures.listed(redis))
            or await contents.any_lease(redis)
            or _is_learning(settings.home)
            or await owed.any_work(settings.postgres_address, with_vectors=embeds)
        )
    finally:
        await redis.close()


def _is_learning(home: Home) -> bool:
    """A reader may be long over a history before it has a call to make."""
    for kind in following.KINDS:
        for path in home.path.glob(f"learning/*/{kind}.lock"):
            with path.open("rb") as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    return True
    return False
