"""Which agents are connected. Their gateways say so each second."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from brain.bus import keys
from brain.bus.connection import Command, Redis, running
from brain.bus.leases import IDLE_MS, PRESENT_MS
from brain.schemas.team import Teammate
from brain.schemas.tool import ATTENDED


async def attend(redis: Redis, teammate: Teammate) -> bool:
    """Returns whether the session may hold a lease or have a notice waiting."""
    session = teammate.session
    own = (prefix + session for prefix in (keys.PRESENT, keys.MISSING, keys.ACTIVE, keys.NOTICES))
    report = teammate.model_dump_json()
    return bool(await redis.script("attend", [keys.TEAM, *own], session, report, PRESENT_MS))


class Touched(NamedTuple):
    over_rate: bool
    epoch: bytes
    notices: list[str]

    @classmethod
    def of(cls, reply: list[Any]) -> "Touched":
        over, epoch, notices = reply
        return cls(bool(over), epoch, [notice.decode().replace("\\/", "/") for notice in notices])


def touching(
    session: str, *, token: str | None = None, rate: int = 0, collects: bool = True
) -> Command:
    """Renews the session's leases and reads its notices, which `collects` also removes.

    `Touched.of` reads the reply.
    """
    names = [keys.ACTIVE + session, keys.NOTICES + session, keys.EPOCH, keys.RATE + (token or "")]
    return running("touch", names, IDLE_MS, int(collects), rate if token else 0)


async def leave(redis: Redis, session: str) -> None:
    await redis.command("DEL", keys.PRESENT + session)


async def team(redis: Redis, project: str | None = None) -> list[Teammate]:
    found = map(Teammate.model_validate_json, await redis.script("team", [keys.TEAM], keys.PRESENT))
    return sorted((t for t in found if project in (None, t.project)), key=lambda t: t.since)


async def gone(redis: Redis, sessions: Iterable[str], grace_s: float) -> set[str]:
    """Those whose gateway has died. A session that never had one cannot be among them."""
    attended = {session for session in sessions if session.startswith(ATTENDED)}
    if not attended:
        return set()
    found = await redis.script("gone", [], keys.PRESENT, keys.MISSING, grace_s * 1000, *attended)
    return {session.decode() for session in found}
