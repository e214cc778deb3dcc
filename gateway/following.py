"""Notices that a caller's folder has become a repository or a submodule, and tells the store."""

import asyncio
import time

from brain.core.quoting import name as quoted
from brain.gateway.rehashing import Send
from brain.schemas.catalogue import AnyTool
from brain.schemas.errors import (
    BrainError,
    Forbidden,
    Invalid,
    Misconfigured,
    Overloaded,
    Unauthorized,
    Unavailable,
)
from brain.schemas.projects import FOLLOW
from brain.schemas.tool import Caller
from brain.settings.model import Settings
from brain.settings.patience import stretched
from brain.workspace.files import Workspace
from brain.workspace.reported import Report, Reported

_WAIT_S, _WAIT_WITHOUT_WORKERS_S = stretched(10), stretched(1)
"""A lease is granted while the workers are down, so it does not wait long for one."""
_UNFINISHED = (
    "What this folder stored before its repository changed is still being looked for or moved, "
    "so this result may lack it. If that lasts, run `brain status`."
)
_FAILED = "What {folder} stored before its repository changed could not be looked for: {error}"


class CheckoutWatch:
    def __init__(self, send: Send, settings: Settings) -> None:
        self._send = send
        self._reported = Reported(settings.home.path, settings.url, settings.token)
        self._acted_on: object = None
        self._seen: object = None
        self._is_due = False
        self._reporting: asyncio.Task[None] | None = None
        self._started_at = 0.0
        self._failed = False
        self._remarks: list[str] = []

    def look(self, workspace: Workspace, *, at_rest: bool = False) -> Workspace:
        """The workspace as it is now. `at_rest` waits for two looks alike: git may be at work."""
        before, self._seen = self._seen, workspace.stamp()
        if self._seen == self._acted_on or (at_rest and self._seen != before):
            return workspace
        self._acted_on, self._is_due = self._seen, True
        return workspace.renewed()

    def report(self, workspace: Workspace, caller: Caller) -> None:
        """In the background, if there may be something to tell."""
        if self._is_due and not self._is_reporting:
            self._is_due, self._started_at = False, time.monotonic()
            self._reporting = asyncio.create_task(self._report(workspace, caller))

    async def catch_up(self, workspace: Workspace, caller: Caller, tool: AnyTool) -> list[str]:
        """Before a call. Returns what to tell its caller."""
        await self._wait(tool)
        if tool.queue or not self._failed:
            self.report(workspace, caller)
        await self._wait(tool)
        remarks, self._remarks = self._remarks, []
        unfinished = tool.queue and (self._is_reporting or self._failed)
        return [*remarks, _UNFINISHED] if unfinished else remarks

    def close(self) -> None:
        if self._reporting:
            self._reporting.cancel()

    @property
    def _is_reporting(self) -> bool:
        return bool(self._reporting and not self._reporting.done())

    async def _wait(self, tool: AnyTool) -> None:
        if self._reporting and self._is_reporting:
            until = self._started_at + (_WAIT_S if tool.queue else _WAIT_WITHOUT_WORKERS_S)
            await asyncio.wait([self._reporting], timeout=max(0, until - time.monotonic()))

    async def _report(self, workspace: Workspace, caller: Caller) -> None:
        try:
            for report in await asyncio.to_thread(self._reported.due, workspace):
                await self._tell(report, caller)
            self._failed = False
        except (Unavailable, Overloaded, OSError):
            self._is_due = self._failed = True

    async def _tell(self, report: Report, caller: Caller) -> None:
        try:
            remarks = (await self._send(FOLLOW, FOLLOW.parse(report.arguments), caller))["remarks"]
        except (Unavailable, Overloaded):
            raise
        except Forbidden:  # As for any token that may only read.
            remarks = []
        except (Invalid, Misconfigured, Unauthorized):
            return  # From an earlier release, or a fault that the call itself will name.
        except BrainError as error:
            remarks = [_FAILED.format(folder=quoted(str(report.top)), error=error)]
        if remarks:  # Said to each new caller, until someone has seen to it.
            self._remarks = [*dict.fromkeys([*self._remarks, *remarks])]
        else:
            self._reported.done(report)
