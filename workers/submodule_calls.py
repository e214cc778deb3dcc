"""A change to a submodule's memory is made in that submodule's project, and with its names."""

from brain.schemas.memory import Remember
from brain.schemas.paths import in_submodule
from brain.schemas.tool import Call, Caller
from brain.store import memories
from brain.store.database import Database


def inside(caller: Caller, project: str) -> Caller:
    """The caller as it would be in a clone of one of its submodules."""
    folder = caller.submodules[project]
    seen = {in_submodule(name, folder): found for name, found in caller.seen.items()}
    anchors = [a.model_copy(update={"path": in_submodule(a.path, folder)}) for a in caller.anchors]
    moved = {"project": project, "seen": seen, "anchors": anchors}
    return caller.model_copy(update=moved | {"label": None, "submodules": {}, "origin": None})


async def about(database: Database, call: Call, memory_id: str | None) -> Call:
    """The call in the project that has the memory, if that is a submodule's. Else as it is."""
    caller = call.caller
    if memory_id and caller.submodules:
        async with database.connection() as db:
            found = await memories.by_ids(db, caller.project, [memory_id], caller.submodules)
        if found and (project := found[memory_id].project) in caller.submodules:
            return call.model_copy(update={"caller": inside(caller, project)})
    return call


async def correcting(database: Database, call: Call, request: Remember) -> tuple[Call, Remember]:
    moved = await about(database, call, request.supersedes)
    if moved is call or not request.files:
        return moved, request
    folder = call.caller.submodules[moved.caller.project]
    files = [in_submodule(name, folder) for name in request.files]
    return moved, request.model_copy(update={"files": files})
