"""Which addresses have mail in Postgres, so that any other's call needs no worker.

It may hold too much but never too little. The empty member says that it has been filled from
Postgres; without that, everybody may have mail.
"""

from collections.abc import Iterable

from brain.bus import keys
from brain.bus.connection import Redis

FILLED = ""
_KEPT_S = 3600


def flag_of(project: str, addressee: str) -> str:
    return f"{project}\0{addressee}"


async def add(redis: Redis, addresses: Iterable[tuple[str, str]], *, whole: bool = False) -> None:
    """After the mail's commit."""
    if flags := [*(flag_of(*address) for address in addresses), *[FILLED] * whole]:
        await redis.pipeline(("SADD", keys.MAIL, *flags), ("EXPIRE", keys.MAIL, _KEPT_S, "NX"))


async def remove(redis: Redis, addresses: Iterable[tuple[str, str]]) -> None:
    await redis.command("SREM", keys.MAIL, *(flag_of(*address) for address in addresses))


async def is_whole(redis: Redis) -> bool:
    return bool(await redis.command("SISMEMBER", keys.MAIL, FILLED))
