"""Saving snapshots, and ending a session."""

from brain.core.memory import new_id
from brain.schemas.continuity import Done, EndSession, SaveSnapshot, SnapshotSaved
from brain.schemas.records import Entry, SessionRecord
from brain.schemas.tasks import TaskUpdate, TaskUpdated
from brain.schemas.tool import Call
from brain.store import calls, memories, sessions
from brain.store.database import Connection
from brain.workers.duties import Services
from brain.workers.session.task_updates import TaskUpdates


class Work:
    def __init__(self, services: Services) -> None:
        self._database, self._tasks = services.database, TaskUpdates(services)

    async def save_snapshot(self, call: Call, request: SaveSnapshot) -> SnapshotSaved:
        return await calls.once(
            self._database, call.id, SnapshotSaved, lambda db: _save_snapshot(db, call, request)
        )

    async def task_update(self, call: Call, request: TaskUpdate) -> TaskUpdated:
        return await self._tasks.update(call, request)

    async def end_session(self, call: Call, request: EndSession) -> Done:
        project, session = call.caller.project, call.caller.session
        async with self._database.transaction(20) as db:
            await memories.drop_session(db, project, session)
            await sessions.end(db, project, session, call.at)
        if not request.keeps_tasks:
            await self._tasks.hand_back(call.caller)
        return Done()


async def _save_snapshot(db: Connection, call: Call, request: SaveSnapshot) -> SnapshotSaved:
    caller = call.caller
    await memories.lock(db, caller.project, label=caller.label)
    reply = SnapshotSaved(success=True, session_id=caller.session)
    if request.close_checkpoint == "true":
        reply.closed = await sessions.close_checkpoints(db, caller.project, of_agent=caller.agent)
    elif (wanted := request.close_checkpoint) not in (None, "false"):
        reply.closed = await sessions.close_checkpoints(db, caller.project, with_id=wanted)
        if not reply.closed:
            reply.success = False
            reply.error = f"No open checkpoint has the id {wanted}. Nothing was saved."
            return reply
    parts = {"user_info", "current_tasks", "pending_todos", "conclusions"}
    record = _record(call).model_copy(update=request.model_dump(include=parts, by_alias=False))
    if request.buffer and request.buffer.strip():
        record.entries.append(Entry(id=new_id("b"), kind="buffer", text=request.buffer, at=call.at))
    await sessions.save(db, caller.project, record)
    if request.checkpoint and request.checkpoint.strip():
        reply.checkpoint_id = await open_checkpoint(
            db, call, request.checkpoint, automatic=caller.source == "hook"
        )
    return reply


def _record(call: Call, *entries: Entry) -> SessionRecord:
    who, at = call.caller, call.at
    return SessionRecord(
        id=who.session, agent=who.agent, created_at=at, updated_at=at, entries=list(entries)
    )


async def open_checkpoint(db: Connection, call: Call, text: str, *, automatic: bool = False) -> str:
    """Returns its id. The agent's open checkpoint with the same text is not made again."""
    project = call.caller.project
    if found := await sessions.open_checkpoint(db, project, text, call.caller.agent):
        return found
    entry = Entry(id=new_id("c"), kind="checkpoint", text=text, at=call.at)
    await sessions.save(db, project, _record(call, entry))
    if automatic:
        await sessions.mark_automatic(db, project, call.caller.session, entry.id)
    return entry.id
