"""Settles which projects a call is in, and notes that they are in use."""

import asyncio
import time

from brain.bus import projects
from brain.bus.client import Bus
from brain.bus.projects import TRUSTED_S, Copy, Use
from brain.core.aliases import names_used_by, settle
from brain.schemas.errors import BrainError
from brain.schemas.projects import READ_ALIASES, Alias
from brain.schemas.tool import Caller, Nothing
from brain.settings.patience import stretched

_READ_S = _REFILL_S = stretched(0.5)
_REFILL_AGAIN_S = 5
_NOTE_AGAIN_S = 10
_MAX_REMEMBERED = 10_000


class ProjectTracker:
    def __init__(self, bus: Bus) -> None:
        self._bus, self._redis = bus, bus.redis
        self._read: dict[tuple[str, ...], tuple[float, dict[str, Alias]]] = {}
        """By the names that were asked for: until when the answer holds, and the answer."""
        self._noted: dict[Use, float] = {}
        self._refill_at = 0.0

    async def settle(self, caller: Caller) -> Caller:
        """Refuses a project that the caller's token does not allow."""
        names, now = tuple(names_used_by(caller)), time.monotonic()
        until, aliases = self._read.get(names, (0.0, {}))
        if now < until:
            return settle(caller, aliases)
        copy = await self._copy(names, caller) or Copy(aliases, changing=True)
        if len(self._read) > _MAX_REMEMBERED:
            self._read.clear()
        self._read[names] = (0.0 if copy.changing else now + TRUSTED_S), copy.aliases
        return settle(caller, copy.aliases, for_good=not copy.changing)

    async def _copy(self, names: tuple[str, ...], caller: Caller) -> Copy | None:
        """None in an outage, which the call itself rides out or names. Leases need no worker."""
        try:
            # What a token allows is not guessed at.
            async with asyncio.timeout(None if caller.granted else _READ_S):
                copy = await projects.read_aliases(self._redis, names)
        except (BrainError, TimeoutError):
            if caller.granted:
                raise
            return None
        if copy or time.monotonic() < self._refill_at:
            return copy
        try:
            every = await self._bus.ask(
                READ_ALIASES, Nothing(), timeout_s=_REFILL_S, needs_worker=True
            )
        except BrainError:
            self._refill_at = time.monotonic() + _REFILL_AGAIN_S
            return None
        return Copy(every.aliases, changing=True)

    def note_use(self, caller: Caller) -> None:
        """It rides with the call's own commands."""
        checkout, now = caller.checkout, time.monotonic()
        folder = checkout.folder if checkout and caller.may_write else ""
        use = Use(caller.project, folder, bool(folder and checkout and checkout.names_it))
        if now >= self._noted.get(use, 0):
            if len(self._noted) > _MAX_REMEMBERED:
                self._noted.clear()
            self._noted[use] = now + _NOTE_AGAIN_S
            for command in projects.noting(use):
                self._redis.send_with_next(command, lambda _: None)
