"""Keeps track of sessions: that they are alive and active, and what they have to be told."""

import asyncio
from collections import OrderedDict
from typing import Any, TypeVar

from brain.bus import leased_in, presence
from brain.bus.client import Bus, new_call
from brain.schemas.continuity import END_SESSION, Done, EndSession
from brain.schemas.errors import BrainError, Overloaded
from brain.schemas.team import Attend, Teammate
from brain.schemas.tool import Caller, Nothing

_WIPED = "Redis was reset, which ended all leases. Acquire yours again before you edit."
_MAX_REMEMBERED = 10_000
_T = TypeVar("_T")


class SessionTracker:
    def __init__(self, bus: Bus, max_calls_per_s: int) -> None:
        self._bus, self._redis, self._max_calls_per_s = bus, bus.redis, max_calls_per_s
        self._epoch = b""
        self._holders: OrderedDict[str, bytes] = OrderedDict()
        """Sessions that took a lease here, and Redis's epoch then. A new epoch means a wipe."""
        self._undelivered: OrderedDict[str, list[str]] = OrderedDict()
        """By session, the notices that are not in Redis and have not been in a reply yet."""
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
        await leased_in.leave(self._redis, caller.session, caller.project, fixed_too=False)
        await presence.leave(self._redis, caller.session)
        await self._bus.enqueue(END_SESSION, new_call(EndSession(), caller), 600)
        return Done()

    async def touch(self, caller: Caller, notices: list[str], *, leasing: bool) -> None:
        """Count a call. By the time it has been answered, `notices` has those waiting in Redis.

        They stay there until `take_notices`, so a call that fails loses none.
        """
        session = caller.session
        command = presence.touching(
            session, token=caller.token, rate=self._max_calls_per_s, collects=False
        )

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
                self._hold(session, [_WIPED])
            self._epoch = touched.epoch

        if caller.token:  # Its rate has to be known before the call is made.
            receive(await self._redis.command(*command))
        elif leasing or session != self._empty_handed or session in self._holders:
            self._redis.send_with_next(command, receive)

    def has_notices(self, caller: Caller, seen: list[str]) -> bool:
        """`seen` is what `touch` found."""
        return bool(seen) or caller.session in self._undelivered

    async def take_notices(self, caller: Caller, seen: list[str]) -> list[str]:
        """For a reply that is about to be sent. Of calls made side by side, one gets them."""
        if seen:
            # If the call is cancelled now, what has left Redis is held for the next.
            await asyncio.shield(self._collect(caller.session, seen))
        return self._undelivered.pop(caller.session, [])

    async def _collect(self, session: str, seen: list[str]) -> None:
        try:
            found = presence.Touched.of(await self._redis.command(*presence.touching(session)))
        except BrainError:  # Redis may have given them up all the same: better twice than never.
            self._hold(session, seen)
        else:
            self._hold(session, found.notices)

    def _hold(self, session: str, notices: list[str]) -> None:
        if notices:
            _remember(self._undelivered, session, self._undelivered.get(session, []) + notices)

    def took_lease(self, caller: Caller) -> None:
        _remember(self._holders, caller.session, self._epoch)


def _remember(by_session: OrderedDict[str, _T], session: str, value: _T) -> None:
    by_session[session] = value
    by_session.move_to_end(session)
    if len(by_session) > _MAX_REMEMBERED:
        by_session.popitem(last=False)
