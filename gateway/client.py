"""The caller's side of a call: who is calling, and what its checkout looks like."""

import asyncio
import os
import re
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, Protocol

from brain.gateway.checkouts import send_from
from brain.schemas.catalogue import AnyTool
from brain.schemas.errors import BrainError
from brain.schemas.fields import Json, Request
from brain.schemas.health import HEALTHCHECK
from brain.schemas.team import ATTEND, LEAVE, Attend
from brain.schemas.tool import ATTENDED, Caller, Effect, Nothing
from brain.settings.model import Settings
from brain.workspace.files import Workspace
from brain.workspace.processes import host_process
from brain.workspace.project import project_of


class Backend(Protocol):
    async def call(self, tool: AnyTool, request: Request, caller: Caller) -> Json: ...

    async def close(self) -> None: ...


def _backend(settings: Settings) -> Backend:
    if settings.url:
        from brain.gateway.remote import Remote

        return Remote(settings.url, settings)
    from brain.gateway.dispatch import Dispatcher

    return Dispatcher(settings)


class Client:
    """One agent's, or one command's, connection to the brain."""

    def __init__(
        self,
        settings: Settings,
        workspace: Workspace,
        *,
        source: str = "mcp",
        ready: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """`ready` is awaited before each call, to hold it back while the stack is starting."""
        self._workspace, self._ready, self._backend = workspace, ready, _backend(settings)
        self._suffix, self._named = secrets.token_hex(3), settings.agent is not None
        self._attend: Attend | None = None
        self._announced = False
        agent = settings.agent or f"agent-{self._suffix}"
        self.caller = Caller(
            project=settings.project or project_of(workspace.root),
            label=None if settings.project else _printable(workspace.root.name) or None,
            agent=agent,
            session=ATTENDED + secrets.token_hex(6) if source == "mcp" else f"cli-{agent}"[:200],
            source=source,
            language=settings.language,
            folds_case=workspace.folds_case,
        )

    def meet(self, host: str | None, host_session: str | None = None) -> None:
        """Take the host's name, unless the settings give one, and note its id for this session."""
        if host and not self._named:
            name = re.sub(r"[^\w.]+", "-", _printable(host)).strip("-")[:40] or "agent"
            self.caller.agent, self._named, self._announced = f"{name}-{self._suffix}", True, False
        if self._attend and host_session and host_session != self._attend.host_session:
            self._attend.host_session, self._announced = _printable(host_session) or None, False

    async def attend(self) -> None:
        """Say each second that this agent is alive, and at the end that it has left."""
        self._attend = Attend(since=int(time.time() * 1000), host_process=host_process())
        self.meet(None, os.environ.get("CLAUDE_CODE_SESSION_ID"))
        try:
            while True:
                await self._announce()
                await asyncio.sleep(1)
        finally:
            with suppress(BrainError, TimeoutError):
                async with asyncio.timeout(1):
                    await self._backend.call(LEAVE, Nothing(), self.caller)

    async def _announce(self) -> None:
        if self._attend:
            try:
                await self._backend.call(ATTEND, self._attend, self.caller)
                self._announced = True
            except BrainError:
                self._announced = False

    async def close(self) -> None:
        await self._backend.close()

    async def call(self, tool: AnyTool, arguments: Any) -> Json:
        request = tool.parse(arguments)
        if self._ready:
            try:
                await self._ready()
            except BrainError:
                if tool is not HEALTHCHECK:  # Which says more than this error could.
                    raise
        # What it takes on must not look abandoned from the start.
        if tool.effect is not Effect.READS and not self._announced:
            await self._announce()
        offset = time.localtime().tm_gmtoff // 60
        caller = self.caller.model_copy(update={"utc_offset_minutes": offset})
        return await send_from(self._workspace, self._backend.call, tool, request, caller)


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text)).strip()[:200]
