"""How a new memory joins the store: as a repeat, a correction, or something new."""

from dataclasses import replace

from brain.core.memory import Memory
from brain.schemas.fields import Model
from brain.store import memories
from brain.store.database import Connection


class Kept(Model):
    id: str
    duplicate: bool = False
    superseded: str | None = None
    overtaken_by: str | None = None
    """A later decision that was already in force when this one arrived."""


async def keep(db: Connection, memory: Memory, replaces: Memory | None = None) -> Kept:
    """Store a memory in place of `replaces`. The caller has locked the scopes of both."""
    same = await memories.by_hashes(db, memory.project, [memory.hash])
    first = next((found for found in same if found.superseded_at is None), None)
    kept = Kept(id=(first or memory).id, duplicate=first is not None)
    if replaces and replaces.id != kept.id:
        await memories.supersede(db, replaces, kept.id, memory.created_at)
        kept.superseded = replaces.id
        if replaces.project == memory.project:  # A corrected decision is still that decision.
            memory = replace(memory, topic=memory.topic or replaces.topic)
    if first:
        await memories.update(db, first, first.repeated_by(memory))
    else:
        await memories.add(db, [memory])
    return kept


async def keep_decision(db: Connection, decision: Memory) -> Kept:
    """Store a decision. On each topic, the one made last is in force, whenever it arrives."""
    last = await memories.in_force(db, decision)
    if last and last.hash != decision.hash and last.created_at > decision.created_at:
        late = replace(decision, superseded_at=last.created_at, superseded_by=last.id)
        await memories.add(db, [late])
        return Kept(id=decision.id, overtaken_by=last.id)
    return await keep(db, decision, last)
