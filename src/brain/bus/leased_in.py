"""Ends a session's leases in every project where it took one."""

from brain.bus import keys
from brain.bus.connection import Redis
from brain.bus.leases import Leases


async def leave(redis: Redis, session: str, project: str, *, fixed_too: bool) -> None:
    """`project` is its own, where a lease that an older gateway granted may be on no record."""
    noted = await redis.command("SMEMBERS", keys.LEASED_IN + session)
    for one in {project, *(name.decode() for name in noted)}:
        await Leases(redis, one).leave(session, fixed_too=fixed_too)
    if fixed_too:
        await redis.command("DEL", keys.LEASED_IN + session)
