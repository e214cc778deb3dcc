"""The caller's part in hashing a correction's files anew."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from brain.gateway.staleness import unhashed_in
from brain.schemas.catalogue import AnyTool
from brain.schemas.errors import BrainError, Invalid, Misconfigured
from brain.schemas.fields import Json, Request
from brain.schemas.memory import FILES_OF, FILL_HASHES, ByIds, Remember
from brain.schemas.tool import Caller
from brain.schemas.transfer import ImportRecords, MemoryLine
from brain.workspace.files import Workspace

Send = Callable[[AnyTool, Request, Caller], Awaitable[Json]]
_FILL_WAIT_S = 1


async def send_with_hashes(
    send: Send, workspace: Workspace, tool: AnyTool, request: Request, caller: Caller
) -> Json:
    """Makes a call, with hashes for the files that it inherits and for those its result lacks."""
    if corrected := _corrected_without_files(request):
        # An older gateway or worker has no such tool, and inherits no files.
        with suppress(Invalid, Misconfigured):
            inherited = (await send(FILES_OF, ByIds(ids=corrected), caller))["files"]
            caller = _having_seen(caller, workspace.look(inherited, contents=True))
    result = await send(tool, request, caller)
    if not (waiting := unhashed_in(result)):
        return result
    if seen := workspace.look({p for paths in waiting.values() for p in paths}, contents=True):
        with suppress(BrainError, TimeoutError):  # The next reader tries again.
            async with asyncio.timeout(_FILL_WAIT_S):
                await send(FILL_HASHES, ByIds(ids=list(waiting)), _having_seen(caller, seen))
    return result


def _having_seen(caller: Caller, hashes: dict[str, str]) -> Caller:
    return caller.model_copy(update={"seen": caller.seen | hashes})


def _corrected_without_files(request: Request) -> list[str]:
    given = request.records if isinstance(request, ImportRecords) else [request]
    return [
        one.supersedes
        for one in given
        if isinstance(one, Remember | MemoryLine)
        and one.supersedes
        and "files" not in one.model_fields_set
    ]
