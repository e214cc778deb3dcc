"""What `brain mcp` and the commands tell the gateway of git: with calls, and between them."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

from brain.gateway.rehashing import Send
from brain.schemas.catalogue import AnyTool
from brain.schemas.errors import BrainError
from brain.schemas.fields import Json, Request
from brain.schemas.leases import Acquire
from brain.schemas.team import HOOK, Event
from brain.schemas.tool import Caller
from brain.schemas.worktrees import Worktree
from brain.settings.patience import stretched
from brain.workspace.files import Workspace
from brain.workspace.git_facts import GitFacts

_SHOWING_LEASES = {"lock_acquire", "lock_status", "lock_list", "inject", "plan"}
_WITHIN_S = stretched(1)
_WHILE_WAITING_S = 0.25
_REPORT_AGAIN_S = 60
"""Redis may have been wiped, and a report says how fresh it is."""
_NO_EVENT = Event(kind="commit", host_session="git")
"""A commit of no files asks for nothing, of any gateway. It only carries the caller's facts."""


class GitWatch:
    def __init__(self, send: Send, workspace: Workspace, home: Path) -> None:
        self._send, self.workspace, self._home = send, workspace, home

    @property
    def worktree(self) -> Worktree | None:
        """The caller's own, without any findings."""
        return _worktree(GitFacts(self.workspace, self._home, "", 0))

    async def send(self, place: Workspace, tool: AnyTool, request: Request, caller: Caller) -> Json:
        """`place` is the work tree that holds the call's paths."""
        if place.top != self.workspace.top:  # To ask about a work tree is not to work in it.
            caller = caller.model_copy(update={"worktree": None})
        if tool.name not in _SHOWING_LEASES:
            return await self._send(tool, request, caller)
        facts = GitFacts(place, self._home, caller.project, _WITHIN_S)
        acquiring = isinstance(request, Acquire)
        if facts.may_need_git:
            await asyncio.to_thread(_look, facts, request)
        found: Json = {"worktree": _worktree(facts)} if acquiring else {}
        caller = caller.model_copy(update=found | {"committed": facts.committed})
        waits = isinstance(request, Acquire) and request.wait_ms
        watching = asyncio.create_task(self._watch_for_commits(place, caller)) if waits else None
        try:
            result = await self._send(tool, request, caller)
        finally:
            if watching:
                watching.cancel()
        facts.delivered()
        return result

    async def watch(self, caller: Caller) -> None:
        """Each second, reports commits, a change of branch, and what has become of edits."""
        reported: tuple[str | None, object] = (self.workspace.branch, None)
        reported_at = time.monotonic()
        while True:
            await asyncio.sleep(1)
            facts = GitFacts(self.workspace, self._home, caller.project, _WITHIN_S)
            await asyncio.to_thread(_look_between_calls, facts)
            branch, unmerged = now = self.workspace.branch, facts.worktree.get("unmerged")
            is_stale = unmerged and time.monotonic() - reported_at > _REPORT_AGAIN_S
            if facts.committed or now != reported or is_stale:
                about = {"branch": branch, "worktree": _worktree(facts)}
                if await self._tell(facts, caller.model_copy(update=about)):
                    reported, reported_at = now, time.monotonic()

    async def _watch_for_commits(self, place: Workspace, caller: Caller) -> None:
        """The holder may have nothing running that would notice its own."""
        caller = caller.model_copy(update={"worktree": None})
        while True:
            await asyncio.sleep(_WHILE_WAITING_S)
            facts = GitFacts(place, self._home, caller.project, _WITHIN_S)
            await asyncio.to_thread(facts.find_committed)
            if facts.committed:
                await self._tell(facts, caller)

    async def _tell(self, facts: GitFacts, caller: Caller) -> bool:
        # Under a session of its own: this is no sign that the agent is active.
        about = {"session": "hook-git", "source": "hook", "committed": facts.committed}
        with suppress(BrainError):
            await self._send(HOOK, _NO_EVENT, caller.model_copy(update=about))
            facts.delivered()
            return True
        return False


def _look(facts: GitFacts, request: Request) -> None:
    facts.find_committed()
    if isinstance(request, Acquire):
        facts.find_collisions([request.file_path, *request.also_paths])


def _look_between_calls(facts: GitFacts) -> None:
    facts.find_committed()
    facts.report()


def _worktree(facts: GitFacts) -> Worktree | None:
    return Worktree.model_validate(facts.worktree) if facts.worktree else None
