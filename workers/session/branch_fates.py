"""Stores what callers report of branches. A merged memory belongs to no branch any more."""

from dataclasses import replace

from brain.schemas.branch_fates import BranchFates
from brain.schemas.continuity import Done
from brain.schemas.tool import Call
from brain.store import memories
from brain.store.database import Database


async def settle_branches(database: Database, call: Call, request: BranchFates) -> Done:
    project, reports = call.caller.project, {report.id: report for report in request.fates}
    async with database.transaction() as db:
        await memories.lock(db, project)
        for memory in (await memories.by_ids(db, project, reports)).values():
            report, origin = reports[memory.id], dict(memory.origin or {})
            if memory.project == project and origin.get("commit") == report.commit:
                origin.pop("abandoned", None)
                if report.fate == "abandoned":
                    origin["abandoned"] = True
                settled = replace(memory, origin=None if report.fate == "merged" else origin)
                await memories.update(db, memory, settled)
    return Done()
