"""Leases in Redis. Each step is one script, on Redis's clock."""

import asyncio
import json
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from brain.bus import keys
from brain.bus.connection import Redis, encode
from brain.core.globs import Target
from brain.core.memory import GLOBAL
from brain.schemas.errors import BrainError
from brain.schemas.fields import Json
from brain.schemas.leases import HandOver, Lease
from brain.schemas.tool import ATTENDED

IDLE_MS = 300_000
PRESENT_MS = 7000
_PREFIXES = (keys.PRESENT, keys.ACTIVE, keys.NOTICES, keys.WAKE)


@dataclass(frozen=True)
class Holder:
    agent: str
    session: str


@dataclass(frozen=True)
class Granted:
    lease: Lease
    """That of the first path."""
    hand_overs: list[HandOver]
    has_memories: bool
    """False if it is known that no memory is tied to these paths."""


@dataclass(frozen=True)
class Denied:
    lease: Lease | None
    ahead: str | None
    """Who is first in line, when nobody holds it yet."""


@dataclass(frozen=True)
class NotReleased:
    why: str
    """One of unheld, foreign and stale."""
    file: str
    lease: Lease | None


class Leases:
    """One project's."""

    def __init__(self, redis: Redis, project: str) -> None:
        self._redis = redis
        self._keys = [*keys.leases(project), keys.LAST_TOKEN, keys.tied(project), keys.tied(GLOBAL)]

    async def _run(
        self, step: str, targets: Sequence[Target], holder: Holder | None = None, **more: object
    ) -> Json:
        asked = {"prefixes": _PREFIXES, "targets": [vars(target) for target in targets], **more}
        if holder:
            asked |= vars(holder) | {"attended": holder.session.startswith(ATTENDED)}
        reply: Json = json.loads(
            await self._redis.script(f"lease_{step}", self._keys, encode(asked))
        )
        return reply

    async def acquire(
        self,
        targets: Sequence[Target],
        holder: Holder,
        *,
        ttl_ms: int | None = None,
        wait_ms: int = 0,
        reason: str = "",
    ) -> Granted | Denied:
        """A waiter sleeps until it is woken, or until what blocks it could have ended."""
        deadline, waiter = time.monotonic() + wait_ms / 1000, secrets.token_hex(8)
        terms = {"id": waiter, "ttl_ms": ttl_ms or 0, "idle_ms": IDLE_MS, "reason": reason}
        terms["present_ms"] = PRESENT_MS
        try:
            while True:
                left_ms = max(0, round((deadline - time.monotonic()) * 1000))
                reply = await self._run("acquire", targets, holder, wait_ms=left_ms, **terms)
                if "granted" in reply or not left_ms:
                    return _outcome(reply)
                await self._redis.pop(keys.WAKE + waiter, 10, (reply["again_in"] + 2) / 1000)
        except asyncio.CancelledError:
            await asyncio.shield(self._withdraw(waiter, targets))  # The SDK cancels repeatedly.
            raise

    async def _withdraw(self, waiter: str, targets: Sequence[Target]) -> None:
        with suppress(BrainError):  # Its place lapses in the end.
            await self._run("withdraw", targets, id=waiter)

    async def release(
        self, targets: Sequence[Target], holder: Holder, token: int | None = None, note: str = ""
    ) -> NotReleased | None:
        given = "" if token is None else str(token)
        reply = await self._run("release", targets, holder, token=given, note=note)
        if "refused" not in reply:
            return None
        lease = _lease(reply["lease"], reply) if "lease" in reply else None
        return NotReleased(reply["refused"], reply["file"], lease)

    async def force(self, target: Target, by: Holder) -> list[Lease]:
        return _leases(await self._run("force", [target], by))

    async def find(self, targets: Sequence[Target] = ()) -> list[Lease]:
        """Those that overlap the targets, or all."""
        return _leases(await self._run("find", targets))

    async def leave(self, session: str, *, fixed_too: bool) -> None:
        await self._run("leave", [], session=session, fixed_too=fixed_too)


def _outcome(reply: Json) -> Granted | Denied:
    if "granted" not in reply:
        blocker = reply.get("blocker")
        return Denied(_lease(blocker, reply) if blocker else None, reply.get("ahead"))
    notes = {note["target"]["file"]: note for note in reply["hand_overs"]}
    hand_overs = [HandOver(file=file, **note) for file, note in notes.items()]
    return Granted(_lease(reply["granted"][0], reply), hand_overs, reply["has_memories"])


def _leases(reply: Json) -> list[Lease]:
    return sorted((_lease(found, reply) for found in reply["leases"]), key=lambda one: one.file)


def _lease(found: Json, reply: Json) -> Lease:
    return Lease(
        file=found["target"]["file"],
        locked_by=found["agent"],
        acquired_at=found["acquired_at"],
        expires_at=found["expires_at"],
        remaining_ms=found["expires_at"] - reply["now"],
        token=int(found["token"]),
        reason=found.get("reason"),
        session=found["session"],
    )
