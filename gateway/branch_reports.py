"""Tells the store which branch a memory is saved on, and later what has become of that branch."""

import asyncio
from contextlib import suppress

from brain.gateway.rehashing import Send
from brain.schemas.branch_fates import MOST_REPORTED, SETTLE_BRANCHES, BranchFate, BranchFates
from brain.schemas.catalogue import AnyTool
from brain.schemas.errors import BrainError
from brain.schemas.fields import Json
from brain.schemas.origins import Origin
from brain.schemas.tasks import TASK_UPDATE
from brain.schemas.tool import Caller
from brain.workspace.files import Workspace
from brain.workspace.origins import Origins, origin_in

_WAIT_S = 0.25


def origin_for(tool: AnyTool, workspace: Workspace) -> Origin | None:
    """For a call that may save a memory."""
    found = origin_in(workspace) if tool.durable or tool is TASK_UPDATE else None
    return Origin.model_validate(found) if found else None


async def report_fates(send: Send, workspace: Workspace, result: Json, caller: Caller) -> None:
    """Of the memories in a result. Each is told once, so this seldom sends anything."""
    references = (result.get("references") or {}).items()
    if not (on_branches := {key: one for key, one in references if one.get("origin")}):
        return
    origins = Origins(workspace, on_branches.values())
    news = await asyncio.to_thread(lambda: {k: origins.news(r) for k, r in on_branches.items()})
    fates = [
        BranchFate(id=key, commit=on_branches[key]["origin"]["commit"], fate=fate)
        for key, fate in news.items()
        if fate
    ]
    if fates:
        # An older gateway or a read-only token refuses. The next reader tries again.
        with suppress(BrainError, TimeoutError):
            async with asyncio.timeout(_WAIT_S):
                await send(SETTLE_BRANCHES, BranchFates(fates=fates[:MOST_REPORTED]), caller)
