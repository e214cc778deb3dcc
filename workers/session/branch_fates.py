"""Stores what callers report of branches. A merged memory belongs to no branch any more."""

from dataclasses import replace

from brain.core.memory import Memory
from brain.core.saving import Repeat, Stored
from brain.schemas.branch_fates import BranchFate, BranchFates
from brain.schemas.continuity import Done
from brain.schemas.tool import Call
from brain.store import memories
from brain.workers.duties import Services
from brain.workers.memory_writer import MemoryWriter


async def settle_branches(services: Services, call: Call, request: BranchFates) -> Done:
    project, reports = call.caller.project, {report.id: report for report in request.fates}
    writer = MemoryWriter(project)  # Nobody decides this, so the reporter is told of it too.
    async with services.database.transaction() as db:
        await memories.lock(db, project)
        found = (await memories.by_ids(db, project, reports)).values()
        stored = Stored(project, own := [memory for memory in found if memory.project == project])
        for memory in own:
            stored.apply(Repeat(_settled(memory, reports[memory.id])))
        await writer.write(db, stored)
    await writer.after_commit(services.bus.redis)
    return Done()


def _settled(memory: Memory, report: BranchFate) -> Memory:
    origin = {key: value for key, value in (memory.origin or {}).items() if key != "abandoned"}
    if origin.get("commit") != report.commit:
        return memory
    if report.fate == "abandoned":
        origin["abandoned"] = True
    return replace(memory, origin=None if report.fate == "merged" else origin)
