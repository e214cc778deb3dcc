"""Keeps track of sessions: that they are alive and active, and what they have to be told."""

from collections import OrderedDict
from typing import Any

from brain.bus import presence
from brain.bus.client import Bus, new_call
from brain.bus.leases import Leases
from brain.schemas.continuity import END_SESSION, Done, EndSession
from brain.schemas.errors import Overloaded
from brain.schemas.team import Attend, Teammate
from brain.schemas.tool import Caller, Nothing

_WIPED = "Redis was reset, which ended all leases. Acquire yours again before you edit."
_MAX_REMEMBERED = 10_000


class SessionTracker:
    def __init__(self, bus: Bus, max_calls_per_s: int) -> None:
        self._bus, self._redis, self._max_calls_per_s = bus, bus.redis, max_calls_per_s
        self._epoch = b""
        self._holders: OrderedDict[str, bytes] = OrderedDict()
        """Sessions that took a lease here, and Redis's epoch then. Nothing else outlives a wipe."""
        self._empty_handed: str | None = None
        """The last session that was seen to hold no lease. Its calls can skip a round trip."""

    async def attend(self, caller: Caller, request: Attend) -> Done:
        teammate = Teammate(
            project=caller.project,
            name=caller.holder_name(),
            session=caller.session,
            token=caller.token,
            **dict(request),
        )
        holds = await presence.attend(self._redis, teammate)
        self._empty_handed = None if holds else caller.session
        return Done()

    async def leave(self, caller: Caller, _: Nothing) -> Done:
        await Leases(self._redis, caller.project).leave(caller.session, fixed_too=False)
        await presence.leave(self._redis, caller.session)
        await self._bus.enqueue(END_SESSION, new_call(EndSession(), caller), 600)
        return Done()

    async def touch(self, caller: Caller, notices: list[str], *, leasing: bool) -> None:
        """Count a call. The caller's notices are in `notices` by the time it has been answered."""
        session = caller.session
        command = presence.touching(session, token=caller.token, rate=self._max_calls_per_s)

        def receive(reply: list[Any]) -> None:
            touched = presence.Touched.of(reply)
            if touched.over_rate:
                raise Overloaded(
                    f"This token is over its limit of {self._max_calls_per_s} calls a second. "
                    "Nothing was changed; try again in a second."
                )
            notices.extend(touched.notices)
            if self._holders.get(session, touched.epoch) != touched.epoch:
                del self._holders[session]
                notices.append(_WIPED)
            self._epoch = touched.epoch

        if caller.token:  # Its rate has to be known before the call is made.
            receive(await self._redis.command(*command))
        elif leasing or session != self._empty_handed or session in self._holders:
            self._redis.send_with_next(command, receive)

    def took_lease(self, caller: Caller) -> None:
        self._holders[caller.session] = self._epoch
        self._holders.move_to_end(caller.session)
        if len(self._holders) > _MAX_REMEMBERED:
            self._holders.popitem(last=False)
