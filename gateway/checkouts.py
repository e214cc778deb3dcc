"""Adds to a call what only the caller's checkout can show, and checks the result against it."""

from brain.gateway.rehashing import Send, send_with_hashes
from brain.gateway.staleness import mark_stale
from brain.schemas.catalogue import AnyTool
from brain.schemas.fields import Json, Request
from brain.schemas.tool import Caller
from brain.workspace.files import Workspace

_PATH_FIELDS = ("file", "files", "file_path", "also_paths")


async def send_from(
    workspace: Workspace, send: Send, tool: AnyTool, request: Request, caller: Caller
) -> Json:
    paths = _name_paths(workspace, request)
    seen = workspace.look(paths, contents=tool.durable)
    caller = caller.model_copy(update={"seen": seen, "branch": workspace.branch})
    return mark_stale(await send_with_hashes(send, workspace, tool, request, caller), workspace)


def _name_paths(workspace: Workspace, request: Request) -> list[str]:
    paths = []
    for field in request.model_fields_set.intersection(_PATH_FIELDS):
        given = getattr(request, field)
        named = [*map(workspace.name, [given] if isinstance(given, str) else given)]
        setattr(request, field, named[0] if isinstance(given, str) else named)
        paths += named
    return paths
