"""Takes in what a call says of git, before the call is answered."""

import asyncio
import time
from contextlib import suppress

from brain.bus.connection import Redis
from brain.bus.leases import Leases
from brain.bus.worktrees import Report, Worktrees
from brain.schemas.errors import BrainError
from brain.schemas.tool import Caller
from brain.settings.patience import stretched

_WAIT_S = stretched(0.5)
_AGAIN_S, _BYSTANDER_AGAIN_S = 2, 30
"""How long the same news from calls is not written again."""
_MAX_REMEMBERED = 10_000


class WorktreeTracker:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._written: dict[tuple[object, ...], tuple[str | None, float]] = {}

    async def follow_call(self, caller: Caller, *, at_work: bool) -> None:
        """Most calls have no news, and cost nothing here."""
        # A command may be a person's, and an agent that is merely connected may be idle.
        bystander = not at_work or caller.source == "cli"
        if caller.worktree and self._is_news(caller, caller.worktree.id, bystander):
            with suppress(BrainError, TimeoutError):  # The call itself names the fault.
                async with asyncio.timeout(_WAIT_S):
                    await self._note_agent(caller, caller.worktree.id, bystander)
                    await self._note_branch(caller, caller.worktree.id)
        await self._end_committed(caller)

    async def follow_hook(self, caller: Caller, *, by_agent: bool) -> None:
        """Not `by_agent` if the name may be a stand-in, as in a commit or at a session's end."""
        if worktree := caller.worktree:
            if by_agent:
                await self._note_agent(caller, worktree.id, bystander=False)
            await self._note_branch(caller, worktree.id)
            if worktree.unmerged is not None and caller.branch and caller.may_write:
                report = Report(
                    worktree.id, worktree.clone, caller.branch, time.time(), worktree.unmerged
                )
                await Worktrees(self._redis, caller.project).put(report)
        await self._end_committed(caller)

    def _is_news(self, caller: Caller, worktree: str, bystander: bool) -> bool:
        key, now = (caller.project, worktree, caller.holder_name(), bystander), time.monotonic()
        branch, until = self._written.get(key, (None, 0))
        if now < until and caller.branch in (None, branch):
            return False
        if len(self._written) > _MAX_REMEMBERED:
            self._written.clear()
        self._written[key] = caller.branch, now + (_BYSTANDER_AGAIN_S if bystander else _AGAIN_S)
        return True

    async def _note_agent(self, caller: Caller, worktree: str, bystander: bool) -> None:
        worktrees = Worktrees(self._redis, caller.project)
        await worktrees.note_agent(worktree, caller.holder_name(), bystander=bystander)

    async def _note_branch(self, caller: Caller, worktree: str) -> None:
        worktrees = Worktrees(self._redis, caller.project)
        if caller.branch and await worktrees.note_branch(worktree, caller.branch):
            await Leases(self._redis, caller.project).follow([], worktree, caller.branch)

    async def _end_committed(self, caller: Caller) -> None:
        """A failure fails the call, so that the caller keeps the tickets for the next."""
        if caller.committed:
            await Leases(self._redis, caller.project).follow(caller.committed, None, None)
