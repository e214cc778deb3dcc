"""What a kind of worker is given, and what it takes on."""

import logging
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any

from arq import cron
from arq.cron import CronJob

from brain.bus.client import Bus
from brain.bus.worker import BellWorker, Route
from brain.schemas.errors import BrainError
from brain.settings.logs import log_failure
from brain.settings.model import Settings
from brain.store.database import Database

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Services:
    settings: Settings
    database: Database
    bus: Bus


@dataclass(frozen=True)
class Duties:
    routes: Sequence[Route] = ()
    cron: Sequence[CronJob] = ()
    background: Callable[[BellWorker], Coroutine[Any, Any, None]] | None = None
    first_activity: str | None = None
    """What keeps it from taking jobs until `background` says otherwise."""


def every(seconds: int, chore: Callable[[], Awaitable[object]]) -> CronJob:
    """A chore that one of the running copies does, on a period that divides a minute or an hour."""

    async def run(ctx: dict[Any, Any], *args: Any, **kwargs: Any) -> None:
        try:
            await chore()
        except BrainError as error:
            log.debug("%s waits for its next turn: %s", chore.__name__, error)
        except Exception as error:  # noqa: BLE001
            log_failure(chore.__name__, error)

    minutes = set(range(0, 60, seconds // 60)) if seconds >= 60 else None
    return cron(
        run,
        name=chore.__name__,
        minute=minutes,
        second=set(range(0, 60, seconds)),
        run_at_startup=True,
        max_tries=4,  # Our claim and arq both count each start.
    )
