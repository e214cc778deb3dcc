"""The memories tied to paths that are about to be edited."""

from collections.abc import Sequence

from brain.bus import tied_paths
from brain.core import showing
from brain.core.globs import Target
from brain.core.memory import GLOBAL, Memory
from brain.schemas.leases import AboutPaths, FileNotes
from brain.schemas.memory import Summary
from brain.schemas.tool import Call, Caller
from brain.store import memories
from brain.workers.duties import Services

_SHOWN = 8


class Notes:
    def __init__(self, services: Services) -> None:
        self._database, self._redis = services.database, services.bus.redis

    async def about_paths(self, call: Call, request: AboutPaths) -> FileNotes:
        found = await self.tied_to(call.caller, request.paths)
        return FileNotes(notes=showing.fit([showing.summary(Summary, memory) for memory in found]))

    async def tied_to(self, caller: Caller, paths: Sequence[str]) -> list[Memory]:
        project = caller.project
        targets = [Target.of(path, caller.seen.get(path)) for path in paths]
        async with self._database.connection() as db:
            for scope in (project, GLOBAL):
                if not await tied_paths.is_whole(self._redis, scope):
                    await tied_paths.add(
                        self._redis, scope, await memories.files(db, scope), whole=True
                    )
            names = {name for target in targets for name in _with_folders(target.file)}
            if wide := [target for target in targets if target.folder or not target.literal]:
                every = [
                    path for scope in (project, GLOBAL) for path in await memories.files(db, scope)
                ]
                names.update(path for path in every if any(t.touches(path) for t in wide))
            return await memories.tied_to(db, project, names, _SHOWN)


def _with_folders(path: str) -> list[str]:
    return [path, *(path[:at] for at, mark in enumerate(path) if mark == "/" and at)]
