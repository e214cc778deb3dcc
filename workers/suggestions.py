"""Stores a suggestion, which is no memory until `brain_review` accepts it."""

from brain.core.memory import Memory
from brain.core.saving import Draft, settling
from brain.store.database import Connection
from brain.workers.memory_writer import MemoryWriter, Saved


async def suggest(db: Connection, memory: Memory) -> Saved:
    """In the transaction that `db` is in. The text must have been redacted already.

    The queue shows the memory's `source` as its evidence. A text that is known, or was once
    turned down, is not added: the result is then a `duplicate`.
    """
    return await MemoryWriter(memory.project).save(db, Draft(settling.suggestion(memory)))
