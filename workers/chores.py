"""Periodic chores. One that fails is reported, and tried again until it succeeds."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from arq import cron
from arq.cron import CronJob

from brain.bus.failing_work import FailingWork
from brain.schemas.errors import Unavailable

Step = Callable[[], Awaitable[object]]
CONTEXT_KEY = "chores"
"""Where a worker's `Chores` is in arq's context."""
_PAUSE_S, _PAUSE_IN_OUTAGE_S = 5, 1


def every(seconds: int, chore: Step, *more: Step, name: str | None = None) -> CronJob:
    """A chore that one of the running copies does, on a period that divides a minute or an hour.

    With `more`, it has several steps, each of which runs however the others end.
    """
    name = name or chore.__name__
    steps = {f"{name}.{s.__name__}": s for s in (chore, *more)} if more else {name: chore}

    async def run(ctx: dict[Any, Any], *args: Any, **kwargs: Any) -> None:
        chores = ctx.get(CONTEXT_KEY) or Chores(FailingWork())
        for step_name, step in steps.items():
            await chores.run(step_name, step)

    minutes = set(range(0, 60, seconds // 60)) if seconds >= 60 else None
    # Chores that start together need a connection each. Every copy has to choose the same moment.
    offset = sum(name.encode()) % min(seconds, 60)
    return cron(
        run,
        name=name,
        minute=minutes,
        second=set(range(offset, 60, seconds)),
        run_at_startup=True,
        max_tries=4,  # Our claim and arq both count each start.
    )


class Chores:
    """Runs one worker's chores.

    The worker that saw a step fail tries it again itself. The next turn may be an hour away, and
    may go to another copy, which would leave this one reporting a failure that is over.
    """

    def __init__(self, failing: FailingWork) -> None:
        self._failing = failing
        self._retries: dict[str, asyncio.Task[None]] = {}

    async def run(self, name: str, step: Step) -> None:
        error = await self._failing.attempt(name, step)
        if error and name not in self._retries:
            self._retries[name] = asyncio.create_task(self._retry(name, step, error))

    async def _retry(self, name: str, step: Step, error: Exception | None) -> None:
        while error:
            await asyncio.sleep(_PAUSE_IN_OUTAGE_S if isinstance(error, Unavailable) else _PAUSE_S)
            error = await self._failing.attempt(name, step)
        del self._retries[name]

    def close(self) -> None:
        for retry in self._retries.values():
            retry.cancel()
