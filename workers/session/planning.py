"""Answers `plan`."""

import asyncio

from brain.bus.leases import Leases
from brain.core import judgement, showing
from brain.core.globs import Target
from brain.core.judgement.next_steps import next_steps
from brain.core.judgement.planning import CITED_CHARS
from brain.core.memory import Memory
from brain.core.passages import excerpt
from brain.core.tokens import literals
from brain.schemas.continuity import SnapshotSaved
from brain.schemas.fields import Json
from brain.schemas.history import FILES_IN_PLAN
from brain.schemas.judgement import Plan, PlanTask
from brain.schemas.memory import Summary
from brain.schemas.paths import tidy
from brain.schemas.tool import Call, Caller
from brain.store import calls, memories
from brain.store.database import Connection
from brain.store.episode_search import Selection
from brain.workers import reverts
from brain.workers.duties import Services
from brain.workers.episode_finder import EpisodeFinder
from brain.workers.evidence import Evidence
from brain.workers.finder import Finder
from brain.workers.recall import file_votes
from brain.workers.recall.file_notes import Notes
from brain.workers.session.work import open_checkpoint

_EPISODES, _POLLED = 30, 800


class Planner:
    def __init__(self, services: Services, evidence: Evidence) -> None:
        self._past = EpisodeFinder(services.database, Finder(services))
        self._database, self._settings = services.database, services.settings
        self._evidence, self._notes, self._redis = evidence, Notes(services), services.bus.redis

    async def plan(self, call: Call, request: PlanTask) -> Plan:
        tied = await self._notes.tied_to(call.caller, request.files) if request.files else []
        tied = [m for m in tied if not (m.abandoned or m.id in call.caller.set_aside)]
        project, anywhere = call.caller.project, Selection()
        evidence, findings, happened, poll = await asyncio.gather(
            self._evidence.about(call, request.task, tied),
            self._evidence.findings(call, request.task),
            self._past.find(project, request.task, anywhere, call.at, _EPISODES),
            file_votes.poll(self._database, self._past, project, request.task, anywhere, _POLLED),
        )
        plan = judgement.plan(
            request.task,
            *evidence,
            language=call.caller.language,
            now=call.at,
            models=self._settings.models,
            threshold=self._settings.limits.low_confidence_threshold,
        )
        plan.notes = [_note(memory) for memory in tied]
        plan.findings = [_note(memory) for memory in findings] or None
        if happened.found:
            async with self._database.connection() as db:
                plan.reverted = await reverts.among(db, project, happened.found) or None
        if poll:
            poll.add_events(happened.found)
            plan.files = poll.likeliest(FILES_IN_PLAN) or None
            plan.votes = poll.votes if call.caller.locates else None
        plan.conflicts = await self._conflicts(call.caller, request)

        async def write(db: Connection) -> SnapshotSaved:
            await memories.lock(db, call.caller.project, label=call.caller.label)
            opened = await open_checkpoint(db, call, request.task, automatic=True)
            return SnapshotSaved(success=True, session_id=call.caller.session, checkpoint_id=opened)

        if plan.need_verification:
            saved = await calls.once(self._database, call.id, SnapshotSaved, write)
            plan.checkpoint_id = saved.checkpoint_id
        plan.next_steps = next_steps(plan, call.caller.language)
        return plan

    async def _conflicts(self, caller: Caller, request: PlanTask) -> list[Json]:
        """Others' leases on the files given, or on paths that the task's text names."""
        named = [literal[1:] for literal in sorted(literals(request.task, fold=False))][:20]
        paths = [*request.files, *(tidy(path[:1000]) for path in named)]
        targets = [Target.of(path, caller.seen.get(path), caller.folds_case) for path in paths]
        found = await Leases(self._redis, caller.project).find(targets) if targets else []
        return [lease.to_json() for lease in found if lease.session != caller.session][:10]


def _note(memory: Memory) -> Summary:
    note = showing.summary(Summary, memory)
    if len(note.content) > CITED_CHARS:
        note.content, note.truncated = excerpt(note.content, CITED_CHARS), True
    return note
