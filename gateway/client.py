"""The caller's side of a call: who is calling, and what its checkout looks like."""

import asyncio
import os
import re
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, Protocol

from brain.gateway.branch_reports import watch_branches
from brain.gateway.call_meta import printable
from brain.gateway.checkouts import send_from
from brain.gateway.git_watch import GitWatch
from brain.gateway.served_agents import Agent, ServedAgents
from brain.schemas.catalogue import AnyTool
from brain.schemas.errors import BrainError
from brain.schemas.fields import Json, Request
from brain.schemas.health import HEALTHCHECK
from brain.schemas.team import ATTEND, LEAVE
from brain.schemas.tool import ATTENDED, Caller, Effect, Nothing
from brain.settings.model import Settings
from brain.workspace.files import Workspace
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
    """One agent's, or one command's, connection to the brain. Codex's terminals share one."""

    def __init__(
        self,
        settings: Settings,
        workspace: Workspace,
        *,
        source: str = "mcp",
        ready: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """`ready` is awaited before each call, to hold it back while the stack is starting."""
        self.workspace, self._ready, self._backend = workspace, ready, _backend(settings)
        self._project_is_set = bool(settings.project)
        self._suffix, self._named = secrets.token_hex(3), settings.agent is not None
        agent = settings.agent or f"agent-{self._suffix}"
        self._git = GitWatch(self._backend.call, workspace, settings.home.path)
        self.caller = Caller(
            project=settings.project or project_of(workspace.root),
            label=None if settings.project else _label(workspace),
            agent=agent,
            session=ATTENDED + secrets.token_hex(6) if source == "mcp" else f"cli-{agent}"[:200],
            source=source,
            language=settings.language,
            folds_case=workspace.folds_case,
            worktree=self._git.worktree,
        )
        self._agents = ServedAgents(settings, self.caller)
        self._attended: set[Agent] | None = None
        """Those that have had heartbeats and have not left. None until `attend` is called."""

    def move_to(self, workspace: Workspace) -> None:
        """For a host that names its workspace only after the handshake."""
        self.workspace, self.caller.folds_case = workspace, workspace.folds_case
        self._git.workspace = workspace
        self.caller.worktree = self._git.worktree
        if not self._project_is_set:
            self.caller.project, self.caller.label = workspace.project, _label(workspace)
        self._agents.own.announced = False

    def meet(self, host: str | None, host_session: str | None = None) -> None:
        """Take the host's name, unless the settings give one, and note its id for this session."""
        own = self._agents.own
        if host and not self._named:
            name = re.sub(r"[^\w.]+", "-", printable(host)).strip("-")[:40] or "agent"
            self.caller.agent, self._named, own.announced = f"{name}-{self._suffix}", True, False
        if host and host.startswith("codex"):
            self._agents.expect_terminals()
        if host_session and host_session != own.host_session:
            own.host_session, own.announced = printable(host_session) or None, False

    async def attend(self) -> None:
        """Say each second which agents are alive, and of each that it has left when it does."""
        self._attended = set()
        self.meet(None, os.environ.get("CLAUDE_CODE_SESSION_ID"))
        watches = (
            self._git.watch(self.caller),
            watch_branches(self._backend.call, lambda: self.workspace, self.caller),
        )
        watching = [asyncio.create_task(watch) for watch in watches]
        try:
            while True:
                await self._report(self._agents.present())
                await asyncio.sleep(1)
        finally:
            for task in watching:
                task.cancel()
            self._agents.close()
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await self._report([])

    async def _report(self, present: list[Agent]) -> None:
        if self._attended is not None:
            departed, self._attended = self._attended.difference(present), set(present)
            await asyncio.gather(*map(self._announce, present), *map(self._leave, departed))

    async def _announce(self, agent: Agent) -> None:
        try:
            await self._backend.call(ATTEND, self._agents.heartbeat(agent), agent.caller)
            agent.announced = True
        except BrainError:
            agent.announced = False

    async def _leave(self, agent: Agent) -> None:
        agent.announced = False
        with suppress(BrainError):  # Its heartbeats have stopped, which has the same end.
            await self._backend.call(LEAVE, Nothing(), agent.caller)

    async def close(self) -> None:
        await self._backend.close()

    async def call(self, tool: AnyTool, arguments: Any, terminal: str | None = None) -> Json:
        """`terminal` is Codex's id for the one that makes the call."""
        request, agent = tool.parse(arguments), self._agents.of(terminal)
        if self._ready:
            try:
                await self._ready()
            except BrainError:
                if tool is not HEALTHCHECK:  # Which says more than this error could.
                    raise
        # What it takes on must not look abandoned from the start.
        if not agent.announced and (terminal or tool.effect is not Effect.READS):
            await self._report(self._agents.present())
        offset = time.localtime().tm_gmtoff // 60
        caller = agent.caller.model_copy(update={"utc_offset_minutes": offset})
        send, is_set = self._backend.call, self._project_is_set
        return await send_from(
            self.workspace, send, tool, request, caller, project_is_set=is_set, git=self._git
        )


def _label(workspace: Workspace) -> str | None:
    return printable(workspace.root.name) or None
