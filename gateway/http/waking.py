"""Wakes a local stack for a request that needs it. An agent's heartbeat does not."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from brain.schemas.errors import BrainError
from brain.schemas.team import ATTEND, LEAVE

Wake = Callable[[], Awaitable[None]]
_NEEDING_THE_STACK = ("/api/call", "/mcp", "/readyz", "/metrics")
_LONGEST_HEARTBEAT = 100_000


class Waking:
    """It stands before the token's check, which needs the stack."""

    def __init__(self, app: ASGIApp, wake: Wake) -> None:
        self._app, self._wake = app, wake

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] not in _NEEDING_THE_STACK:
            await self._app(scope, receive, send)
            return
        read: list[Message] = []
        length = int(Headers(scope=scope).get("content-length", 0))
        if scope["path"] == "/api/call" and 0 < length <= _LONGEST_HEARTBEAT:
            while not read or read[-1].get("more_body"):
                read.append(await receive())
        if not _is_unprompted(b"".join(message.get("body", b"") for message in read)):
            with suppress(BrainError):  # The request itself then finds what is wrong.
                await self._wake()

        async def again() -> Message:
            return read.pop(0) if read else await receive()

        await self._app(scope, again, send)


def _is_unprompted(body: bytes) -> bool:
    """What `brain mcp` sends by itself: heartbeats, and what it has seen in git."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        call = json.loads(body)
        return call["tool"] in (ATTEND.name, LEAVE.name) or call["caller"]["session"] == "hook-git"
    return False
