"""Remembering, deciding and forgetting."""

from contextlib import suppress

from brain.bus import failures, tied_paths
from brain.bus.backlog_bell import Ringer
from brain.core.memory import GLOBAL, Memory, decision_text
from brain.core.showing import unknown_id
from brain.schemas.errors import BrainError
from brain.schemas.memory import (
    ById,
    DecisionSaved,
    Forgotten,
    Remember,
    Remembered,
    SaveDecision,
)
from brain.schemas.tool import Call
from brain.store import calls, memories
from brain.store.database import Connection
from brain.workers.duties import Services
from brain.workers.keeping import Kept, keep, keep_decision
from brain.workers.session.related import RelatedFinder


class Writes:
    def __init__(self, services: Services, ringer: Ringer, related: RelatedFinder) -> None:
        self._redis = services.bus.redis
        self._database, self._ringer, self._related = services.database, ringer, related

    async def remember(self, call: Call, request: Remember) -> Remembered:
        caller = call.caller
        memory = Memory(
            project=GLOBAL if request.scope == "global" else caller.project,
            type=request.type,
            area=request.area,
            content=request.content,
            tags=list(dict.fromkeys(request.tags)),
            files=list(dict.fromkeys(request.files)),
            file_hashes={path: caller.seen[path] for path in request.files if path in caller.seen},
            priority=request.priority,
            author=caller.agent,
            source=caller.source,
            session=request.session or caller.session,
            ends_with=caller.session if request.area == "session" else None,
            created_at=request.created_at or call.at,
        )
        if memory.project == GLOBAL:
            caller.check_may_share()
        looking = self._related.start(caller, memory)
        reply = await self._store(call, memory, request.supersedes)
        if reply.success:
            with suppress(BrainError):  # It is filled again from Postgres after a wipe.
                await tied_paths.add(self._redis, memory.project, memory.files)
            self._ringer.ring()
            reply.related = await self._related.collect(
                caller, looking, {reply.id, reply.superseded}
            )
        return reply

    async def _store(self, call: Call, memory: Memory, replaces: str | None) -> Remembered:
        if replaces is None:
            new = Remembered(success=True, id=memory.id, duplicate=False)
            async with self._database.connection() as db:
                if await memories.add_at_once(db, memory, call, new):
                    return new
        return await calls.once(
            self._database, call.id, Remembered, lambda db: _remember(db, call, memory, replaces)
        )

    async def save_decision(self, call: Call, request: SaveDecision) -> DecisionSaved:
        caller = call.caller
        decision = Memory(
            project=caller.project,
            type="config",
            content=decision_text(request.topic, request.content),
            topic=request.topic,
            author=caller.agent,
            source=request.source,
            session=caller.session,
            created_at=call.at,
        )

        async def write(db: Connection) -> Kept:
            await memories.lock(db, caller.project, label=caller.label)
            return await keep_decision(db, decision)

        kept = await calls.once(self._database, call.id, Kept, write)
        self._ringer.ring()
        reply = DecisionSaved(
            success=True,
            session_id=caller.session,
            memory_id=kept.id,
            topic=request.topic,
            duplicate=kept.duplicate,
            superseded=kept.superseded,
        )
        if kept.superseded:
            reply.message = f"This supersedes {kept.superseded}, the last decision on the topic."
        elif kept.overtaken_by:
            reply.message = f"Kept as history: a later decision, {kept.overtaken_by}, is in force."
        return reply

    async def forget(self, call: Call, request: ById) -> Forgotten:
        async def write(db: Connection) -> Forgotten:
            memory = await _locked(db, call, request.id)
            if memory is None:
                return Forgotten(success=False, id=request.id, error=unknown_id(request.id))
            await memories.erase(db, memory)
            await failures.discard_holding(self._redis, call.caller.project, memory)
            return Forgotten(success=True, id=request.id)

        return await calls.once(self._database, call.id, Forgotten, write)


async def _locked(db: Connection, call: Call, memory_id: str, *also: str) -> Memory | None:
    """The memory as it is once its scope, and `also`, are locked."""
    project = call.caller.project
    if seen := await memories.by_id(db, project, memory_id):
        if seen.project == GLOBAL:
            call.caller.check_may_share()
        await memories.lock(db, seen.project, *also, label=call.caller.label)
        return await memories.by_id(db, project, memory_id)
    return None


async def _remember(db: Connection, call: Call, memory: Memory, replaces: str | None) -> Remembered:
    old = None
    if replaces is None:
        await memories.lock(db, memory.project, label=call.caller.label)
    elif (old := await _locked(db, call, replaces, memory.project)) is None:
        return Remembered(success=False, error=f"{unknown_id(replaces)} Nothing was stored.")
    elif old.superseded_at:
        successor = await memories.by_id(db, call.caller.project, old.superseded_by or "")
        if successor and successor.hash == memory.hash:
            return Remembered(success=True, id=successor.id, duplicate=True, superseded=old.id)
        return Remembered(
            success=False,
            error=f"{old.id} has already been superseded by {old.superseded_by or 'another'}. "
            "Nothing was stored. Read its history with brain_get, then supersede the latest.",
        )
    kept = await keep(db, memory, old)
    return Remembered(
        success=True, id=kept.id, duplicate=kept.duplicate, superseded=kept.superseded
    )
