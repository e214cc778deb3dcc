"""Taking in a batch of imported records."""

from contextlib import suppress
from datetime import datetime

from brain.bus import backlog_bell, tied_paths
from brain.core import merging, notes
from brain.core.memory import GLOBAL, Memory
from brain.schemas.errors import BrainError
from brain.schemas.records import TaskRecord
from brain.schemas.tool import Call
from brain.schemas.transfer import (
    EntryLine,
    Imported,
    ImportRecords,
    MemoryLine,
    NotePiece,
    Outcome,
    Record,
    SessionLine,
    TaskLine,
    kind_of,
)
from brain.store import calls, memories, sessions, tasks, transfer
from brain.store.database import Connection
from brain.workers.duties import Services

_LIMIT_S = 20
_NEXT_BATCH_MS = 1500
"""Embedding holds back for this long, so that the rest of the file is found by keyword sooner."""


class Imports:
    def __init__(self, services: Services) -> None:
        self._database, self._redis = services.database, services.bus.redis

    async def take(self, call: Call, request: ImportRecords) -> Imported:
        async def plan(db: Connection) -> _Plan:
            return await _Plan(db, call).settle(request.records)

        async def write(db: Connection) -> Imported:
            # Locking marks a scope as modified, which a repeated import must not do.
            if not (unlocked := await plan(db)).changes_anything:
                return unlocked.reply
            await transfer.take_turn(db)
            await memories.lock(db, *unlocked.scopes, label=call.caller.label)
            return await (await plan(db)).save()

        if request.dry_run:
            async with self._database.connection(_LIMIT_S) as db:
                return (await plan(db)).reply
        reply = await calls.once(self._database, call.id, Imported, write, _LIMIT_S)
        tied = [r for r in request.records if isinstance(r, MemoryLine) and r.files]
        with suppress(BrainError):  # Both are made good from Postgres if Redis misses them.
            for scope, name in (("project", call.caller.project), ("global", GLOBAL)):
                paths = (path for line in tied if line.scope == scope for path in line.files)
                await tied_paths.add(self._redis, name, paths)
            await backlog_bell.ring(self._redis, _NEXT_BATCH_MS)
        return reply


class _Plan:
    """What a batch would change. Only `save` writes."""

    def __init__(self, db: Connection, call: Call) -> None:
        self._db, self._call = db, call
        self._project = call.caller.project
        self.reply, self.scopes = Imported(), {self._project}
        self._added: list[Memory] = []
        self._superseded: list[tuple[str, str | None, datetime]] = []
        self._sessions: list[SessionLine] = []
        self._entries: list[EntryLine] = []
        self._tasks: list[TaskRecord] = []

    @property
    def changes_anything(self) -> bool:
        return any((self._added, self._superseded, self._sessions, self._entries, self._tasks))

    async def settle(self, records: list[Record]) -> "_Plan":
        await self._memories({at: r for at, r in enumerate(records) if isinstance(r, MemoryLine)})
        for record in records:
            match record:
                case NotePiece():
                    await self._note(record)
                case SessionLine():
                    self.reply.count("sessions", await self._session(record))
                case EntryLine():
                    self.reply.count("entries", await self._entry(record))
                case TaskLine():
                    self.reply.count("tasks", await self._task(record))
        shared = await memories.by_ids(self._db, GLOBAL, [old for old, _, _ in self._superseded])
        if shared or any(memory.project == GLOBAL for memory in self._added):
            self._call.caller.check_may_share()
        return self

    async def save(self) -> Imported:
        db, project = self._db, self._project
        await transfer.supersede(db, self._superseded)  # First: a topic has one decision in force.
        await memories.add(db, self._added)
        for session in self._sessions:
            await sessions.save(db, project, session)
        await transfer.save_entries(db, project, self._entries)
        for task in self._tasks:
            await tasks.save(db, project, task)
        return self.reply

    async def _memories(self, lines: dict[int, MemoryLine]) -> None:
        db, project = self._db, self._project
        given = {at: merging.as_memory(line, self._call) for at, line in lines.items()}
        ids = [i for line in lines.values() for i in merging.ids_to_look_up(project, line)]
        stored = list((await memories.by_ids(db, project, ids)).values())
        self.scopes |= {memory.project for memory in (*given.values(), *stored)}
        for scope in self.scopes:
            hashes = [m.hash for m in given.values() if m.project == scope]
            stored += await memories.by_hashes(db, scope, hashes)
        for decision in (m for m in given.values() if m.topic and not m.superseded_at):
            stored += filter(None, [await memories.in_force(db, decision)])
        merge = merging.Merge(project, stored, await transfer.foreign_ids(db, project, ids))
        for at, line in lines.items():
            try:
                self.reply.count(kind_of(line), merge.take(line, given[at]))
            except merging.Refused as refusal:
                self.reply.refused[at] = str(refusal)
        self._added += merge.added.values()
        self._superseded += [
            (m.id, m.superseded_by, m.superseded_at or self._call.at)
            for m in merge.superseded.values()
        ]

    async def _note(self, piece: NotePiece) -> None:
        stored = await transfer.note_parts(self._db, self._project, piece.file)
        revision = notes.revise(piece, stored)
        added = [merging.as_memory(line, self._call) for line in revision.added]
        self._added += added
        self.scopes |= {memory.project for memory in added}
        self._superseded += [(old, new, piece.at) for old, new in revision.superseded.items()]
        self.reply.count("memories", "added", len(added))
        self.reply.count("memories", "present", len(piece.parts) - len(added))
        self.reply.count("memories", "retired", revision.outdated * piece.first)

    async def _session(self, line: SessionLine) -> Outcome:
        stored = await transfer.session(self._db, self._project, line.id)
        if (outcome := merging.session_outcome(line, stored)) != "present":
            self._sessions.append(line)
        return outcome

    async def _entry(self, line: EntryLine) -> Outcome:
        is_open = await transfer.entry_is_open(self._db, self._project, line)
        if is_open is not None and not (is_open and line.closed_at):
            return "present"
        self._entries.append(line)
        return "updated" if is_open else "added"

    async def _task(self, line: TaskLine) -> Outcome:
        stored = await tasks.by_id(self._db, self._project, line.id)
        if stored and stored.updated_at >= line.updated_at:
            return "present"
        self._tasks.append(merging.adopted(line, self._call, await tasks.now(self._db)))
        return "updated" if stored else "added"
