"""Adds to a reply what its memories rest on, for the caller's side to judge."""

from typing import Any

from brain.bus.worker import Route
from brain.core.memory import Memory
from brain.schemas.fields import Model
from brain.schemas.references import Reference, Referring
from brain.schemas.tool import Call
from brain.store import memories
from brain.store.database import Database


def reference_of(memory: Memory) -> Reference | None:
    """None if there is nothing to judge."""
    anchored = {anchor["path"] for anchor in memory.anchors}
    hashes = {path: known for path, known in memory.known_hashes.items() if path not in anchored}
    if not (anchored or hashes or memory.branch_origin or memory.pinned):
        return None
    return Reference(
        anchors=memory.anchors or None,
        file_hashes=hashes or None,
        text=memory.content[:2000] if hashes else None,
        origin=memory.branch_origin,
        pinned=memory.pinned or None,
    )


class References:
    def __init__(self, database: Database) -> None:
        self._database = database

    def adding(self, route: Route) -> Route:
        async def handle(call: Call, request: Any) -> Model:
            reply, caller = await route.handle(call, request), call.caller
            if caller.judges and isinstance(reply, Referring) and reply.references is None:
                reply.references = {}
                if ids := set(reply.memory_ids()):
                    async with self._database.connection() as db:
                        found = await memories.by_ids(db, caller.project, ids, caller.submodules)
                    pairs = ((memory.id, reference_of(memory)) for memory in found.values())
                    reply.references = {memory_id: one for memory_id, one in pairs if one}
            return reply

        return Route(route.tool, handle)
