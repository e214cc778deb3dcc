"""Lets the caller's side, which alone sees the files, hash those that a correction inherits."""

from dataclasses import replace

from brain.core.memory import UNHASHED, Memory
from brain.schemas.continuity import Done
from brain.schemas.memory import ByIds, TiedFiles
from brain.schemas.tool import Call, Caller
from brain.store import memories
from brain.store.database import Database
from brain.workers.submodule_calls import inside


class FileHashes:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def files_of(self, call: Call, request: ByIds) -> TiedFiles:
        async with self._database.connection() as db:
            found = await memories.by_ids(
                db, call.caller.project, request.ids, call.caller.submodules
            )
        return TiedFiles(files=sorted({path for m in found.values() for path in m.files}))

    async def fill(self, call: Call, request: ByIds) -> Done:
        """Only where a hash is missing, so that no reader can make a stale memory fresh."""
        caller = call.caller
        for one in (caller, *(inside(caller, project) for project in caller.submodules)):
            await self._fill(one, request)
        return Done()

    async def _fill(self, caller: Caller, request: ByIds) -> None:
        def mine(found: dict[str, Memory]) -> list[Memory]:
            return [memory for memory in found.values() if caller.may_see(memory.project)]

        async with self._database.transaction() as db:
            found = mine(await memories.by_ids(db, caller.project, request.ids))
            await memories.lock(db, *(memory.project for memory in found))
            for memory in mine(await memories.by_ids(db, caller.project, request.ids)):
                hashes = {
                    path: caller.seen.get(path, known) if known == UNHASHED else known
                    for path, known in memory.file_hashes.items()
                }
                await memories.update(db, memory, replace(memory, file_hashes=hashes))
