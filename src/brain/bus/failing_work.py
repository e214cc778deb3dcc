"""Which of a worker's chores and background loops are failing. Its heartbeat reports them."""

import logging
import time
from collections.abc import Awaitable, Callable

from brain.schemas.errors import Misconfigured, Overloaded, Unavailable, Upgrading
from brain.schemas.health import Failing
from brain.settings.logs import log_failure

log = logging.getLogger(__name__)
_OUTAGE_GRACE_S = 10
"""Servers start and restart within this time, so work that waits for one is not reported sooner."""


class FailingWork:
    def __init__(self) -> None:
        self._failures: dict[str, tuple[Failing, float]] = {}
        """By name: the failure, and the time from which it is reported."""

    def report(self) -> list[Failing]:
        return [failing for failing, due in self._failures.values() if due <= time.time()]

    async def attempt(self, name: str, work: Callable[[], Awaitable[object]]) -> Exception | None:
        """Do the work and record how it ends. Its error is returned, not raised."""
        try:
            await work()
        except Exception as error:  # noqa: BLE001
            self.failed(name, error)
            return error
        self.succeeded(name)
        return None

    def succeeded(self, name: str) -> None:
        self._failures.pop(name, None)

    def failed(self, name: str, error: Exception) -> None:
        if isinstance(error, Upgrading):  # The work is only waiting, and the health check says so.
            self._failures.pop(name, None)
            return
        # Other errors' messages may quote a memory.
        quotable = isinstance(error, Unavailable | Misconfigured | Overloaded)
        text = str(error) if quotable else f"{type(error).__name__}."
        before = self._failures[name][0] if name in self._failures else None
        since = before.since if before else int(time.time() * 1000)
        due = since / 1000 + (_OUTAGE_GRACE_S if isinstance(error, Unavailable) else 0)
        self._failures[name] = Failing(name=name, error=text, since=since), due
        if isinstance(error, Unavailable):
            log.debug("%s waits: %s", name, error)
        elif before is None or before.error != text:
            log_failure(name, error)
