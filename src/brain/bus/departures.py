"""The agents whose gateways have just left. A host may end its server before its last hook runs."""

from brain.bus import keys
from brain.bus.connection import Redis
from brain.schemas.team import Teammate

_KEPT_S = 120
_MOST = 100


async def note(redis: Redis, session: str) -> None:
    """Before its presence is removed."""
    if report := await redis.command("GET", keys.PRESENT + session):
        key = keys.DEPARTED + (Teammate.model_validate_json(report).host_process or "")
        await redis.pipeline(
            ("LPUSH", key, report), ("LTRIM", key, 0, _MOST - 1), ("EXPIRE", key, _KEPT_S)
        )


async def of(redis: Redis, host_process: str) -> list[Teammate]:
    """The latest first."""
    reports = await redis.command("LRANGE", keys.DEPARTED + host_process, 0, -1)
    return [Teammate.model_validate_json(report) for report in reports]
