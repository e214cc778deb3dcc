"""The caller's part in saving a memory: the anchors and hashes of its files, inherited or not."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress

from brain.gateway.staleness import unhashed_in
from brain.schemas.anchors import Anchor
from brain.schemas.catalogue import AnyTool
from brain.schemas.errors import BrainError, Invalid, Misconfigured
from brain.schemas.fields import Json, Request
from brain.schemas.memory import FILES_OF, FILL_HASHES, ByIds, Remember
from brain.schemas.tool import Caller
from brain.schemas.transfer import ImportRecords, MemoryLine, NotePiece
from brain.settings.patience import stretched
from brain.workspace.anchoring import anchors_for
from brain.workspace.files import Workspace

Send = Callable[[AnyTool, Request, Caller], Awaitable[Json]]
_FILL_WAIT_S = stretched(1)


async def send_with_hashes(
    send: Send,
    workspace: Workspace,
    tool: AnyTool,
    request: Request,
    caller: Caller,
    trees: Mapping[str, Workspace] | None = None,
) -> Json:
    """Makes a call, with hashes for the files that it inherits and for those its result lacks.

    `trees` has the work tree in which the call named each file, if that may be another.
    """
    files = request.files if isinstance(request, Remember) else []
    if corrections := _corrections_without_files(request):
        corrected = [one.supersedes or "" for one in corrections]
        # An older gateway or worker has no such tool, and inherits no files.
        with suppress(Invalid, Misconfigured):
            files = (await send(FILES_OF, ByIds(ids=corrected), caller))["files"]
            caller = _having_seen(caller, workspace.look(files, contents=True))
    if files and isinstance(request, Remember):
        by_tree: dict[Workspace, list[str]] = {}
        for name in files:
            by_tree.setdefault((trees or {}).get(name, workspace), []).append(name)
        found = [await _anchors(tree, request.content, names) for tree, names in by_tree.items()]
        anchors = [anchor for some in found for anchor in some]
        caller = caller.model_copy(update={"anchors": anchors})
    for line in corrections if files else ():
        if isinstance(line, MemoryLine) and not line.anchors:
            line.anchors = await _anchors(workspace, line.content, files)
    try:
        result = await send(tool, request, caller)
    except Invalid as error:
        if not (isinstance(request, ImportRecords) and "anchors" in str(error)):
            raise
        result = await send(tool, _for_an_earlier_release(request), caller)
    if not (waiting := unhashed_in(result)):
        return result
    if seen := workspace.look({p for paths in waiting.values() for p in paths}, contents=True):
        with suppress(BrainError, TimeoutError):  # The next reader tries again.
            async with asyncio.timeout(_FILL_WAIT_S):
                await send(FILL_HASHES, ByIds(ids=list(waiting)), _having_seen(caller, seen))
    return result


def _having_seen(caller: Caller, hashes: dict[str, str]) -> Caller:
    return caller.model_copy(update={"seen": caller.seen | hashes})


async def _anchors(workspace: Workspace, text: str, files: list[str]) -> list[Anchor]:
    """Parsing a large file would hold up the agent's other calls."""
    return [Anchor(**one) for one in await asyncio.to_thread(anchors_for, workspace, text, files)]


def _for_an_earlier_release(request: ImportRecords) -> ImportRecords:
    """It refuses anchors. Those of an export are not made here, and are not dropped."""
    for record in request.records:
        if isinstance(record, NotePiece):
            for part in record.parts:
                part.anchors = []
        elif isinstance(record, MemoryLine) and not record.id:
            record.anchors = []
    return request


def _corrections_without_files(request: Request) -> list[Remember | MemoryLine]:
    given = request.records if isinstance(request, ImportRecords) else [request]
    return [
        one
        for one in given
        if isinstance(one, Remember | MemoryLine)
        and one.supersedes
        and "files" not in one.model_fields_set
    ]
