"""`brain.workers.keeping` is now `brain.workers.memory_writer`."""

from brain.core.memory import Memory
from brain.core.saving import Draft
from brain.store.database import Connection
from brain.workers.memory_writer import MemoryWriter, Saved

Kept = Saved


async def keep(db: Connection, memory: Memory, replaces: Memory | None = None) -> Kept:
    project = memory.project or (replaces or memory).project
    stated = {"scope", "area", "type", "tags", "files", "file", "priority"}
    draft = Draft(
        memory,
        supersedes=replaces.id if replaces else None,
        stated=stated | ({"topic"} if memory.topic else set()),
    )
    return await MemoryWriter(project).save(db, draft)


async def keep_decision(db: Connection, decision: Memory) -> Kept:
    return await keep(db, decision)
