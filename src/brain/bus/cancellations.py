"""Carries a cancellation to the gateway that has the call, which may be another one."""

import asyncio
import hashlib
import json
from collections.abc import Sequence

from brain.bus import keys
from brain.bus.connection import Redis
from brain.schemas.errors import BrainError
from brain.schemas.tool import Caller

_KEPT_MS = 1000
"""Long enough for a call that it has overtaken. A client that starts anew uses its ids again."""
_MOST_CALLS = 16
"""Clients that send the same headers can use the same id at once. Each call takes one item."""
_BLOCK_S = 60


def name_of(caller: Caller, request_id: str) -> str:
    named = json.dumps([caller.project, caller.session, request_id])
    return keys.CANCELLED + hashlib.sha256(named.encode()).hexdigest()[:32]


async def cancel(redis: Redis, name: str) -> None:
    await redis.pipeline(
        ("MULTI",), ("RPUSH", name, *"1" * _MOST_CALLS), ("PEXPIRE", name, _KEPT_MS), ("EXEC",)
    )


async def until_cancelled(redis: Redis, names: Sequence[str]) -> None:
    while True:
        try:
            found, _ = await redis.pipeline(
                ("BLPOP", *names, _BLOCK_S), ("DEL", *names), blocks_s=_BLOCK_S
            )
        except BrainError:  # The call itself rides out a restart, or names the fault.
            await asyncio.sleep(0.2)
        else:
            if found:
                return
