"""Adds to a reply what its memories rest on, for the caller's side to judge."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from brain.bus.worker import Route
from brain.core.memory import Memory
from brain.schemas.fields import Model
from brain.schemas.references import Reference, Referring
from brain.schemas.tool import Call, Caller
from brain.store import branches, memories
from brain.store.database import Database
from brain.workers.finder import Answer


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
                reply.references = await self._of_ids(caller, set(reply.memory_ids()))
            return reply

        return Route(route.tool, handle)

    async def _of_ids(self, caller: Caller, ids: set[str]) -> dict[str, Reference]:
        if not ids:
            return {}
        async with self._database.connection() as db:
            found = await memories.by_ids(db, caller.project, ids, caller.submodules)
            newer = await branches.replacing(db, caller.project, ids)
        return _references(found.values(), newer)

    async def of_answer(
        self, caller: Caller, answer: Answer, as_of: datetime | None
    ) -> dict[str, Reference]:
        """A search has just read its memories, and mostly needs no further query."""
        shown, newer = [match.memory for match in answer.matches], []
        if shown and answer.may_be_replaced:
            async with self._database.connection(returned_later=True) as db:
                newer = await branches.replacing(db, caller.project, (m.id for m in shown))
        # What a branch has replaced since is no reason to hide the past.
        return _references(shown, [m for m in newer if as_of is None or m.created_at <= as_of])


def _references(shown: Collection[Memory], newer: list[Memory]) -> dict[str, Reference]:
    references = {memory.id: one for memory in shown if (one := reference_of(memory))}
    live = {memory.id for memory in shown if memory.live}
    for memory in newer:
        if memory.origin:
            for old in live.intersection(memory.replaces):
                reference = references.setdefault(old, Reference())
                reference.replaced_by = {**(reference.replaced_by or {}), memory.id: memory.origin}
    return references
