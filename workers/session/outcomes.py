"""Planning a task, and recording how it went."""

from dataclasses import asdict, replace

from brain.bus.backlog_bell import Ringer
from brain.bus.leases import Leases
from brain.core import judgement
from brain.core.globs import Target
from brain.core.judgement.capsules import Standing
from brain.core.judgement.similar import is_same_way
from brain.core.memory import Memory
from brain.core.saving import Draft
from brain.core.tokens import literals
from brain.schemas.continuity import SnapshotSaved
from brain.schemas.fields import Json
from brain.schemas.judgement import OutcomeRecorded, Plan, PlanTask, RecordOutcome
from brain.schemas.paths import tidy
from brain.schemas.tool import Call, Caller
from brain.store import calls, memories, sessions
from brain.store.database import Connection
from brain.store.search import Filter
from brain.workers.duties import Services
from brain.workers.evidence import Evidence, headline
from brain.workers.memory_writer import MemoryWriter, Saved
from brain.workers.session.work import open_checkpoint


class Outcomes:
    def __init__(self, services: Services, ringer: Ringer, evidence: Evidence) -> None:
        self._database, self._settings = services.database, services.settings
        self._ringer, self._evidence, self._redis = ringer, evidence, services.bus.redis

    async def plan(self, call: Call, request: PlanTask) -> Plan:
        plan = judgement.plan(
            request.task,
            *await self._evidence.about(call, request.task),
            language=call.caller.language,
            now=call.at,
            models=self._settings.models,
            threshold=self._settings.limits.low_confidence_threshold,
        )
        plan.conflicts = await self._conflicts(call.caller, request)

        async def write(db: Connection) -> SnapshotSaved:
            await memories.lock(db, call.caller.project, label=call.caller.label)
            opened = await open_checkpoint(db, call, request.task)
            return SnapshotSaved(success=True, session_id=call.caller.session, checkpoint_id=opened)

        if plan.need_verification:
            saved = await calls.once(self._database, call.id, SnapshotSaved, write)
            plan.checkpoint_id = saved.checkpoint_id
        return plan

    async def _conflicts(self, caller: Caller, request: PlanTask) -> list[Json]:
        """Others' leases on the files given, or on paths that the task's text names."""
        named = [literal[1:] for literal in sorted(literals(request.task, fold=False))][:20]
        paths = [*request.files, *(tidy(path[:1000]) for path in named)]
        targets = [Target.of(path, caller.seen.get(path), caller.folds_case) for path in paths]
        found = await Leases(self._redis, caller.project).find(targets) if targets else []
        return [lease.to_json() for lease in found if lease.session != caller.session][:10]

    async def record_outcome(self, call: Call, request: RecordOutcome) -> OutcomeRecorded:
        capsule_id = request.capsule_id
        if capsule_id is None:
            only = Filter(area="experience")
            same = await self._evidence.matches(call, request.task, only, is_same_way)
            capsule_id = same[0].id if same else None
        reply = await calls.once(
            self._database,
            call.id,
            OutcomeRecorded,
            lambda db: _record(db, call, request, capsule_id),
        )
        self._ringer.ring()
        return reply


async def _record(
    db: Connection, call: Call, request: RecordOutcome, capsule_id: str | None
) -> OutcomeRecorded:
    project, outcome = call.caller.project, _as_memory(call, request)
    await memories.lock(db, project, label=call.caller.label)
    capsule = await memories.by_id(db, project, capsule_id or "")
    if request.capsule_id and not (capsule and capsule.standing and not capsule.superseded_at):
        error = f"This project has no capsule with the id {capsule_id}. Nothing was recorded."
        return OutcomeRecorded(success=False, error=error)
    await sessions.close_checkpoints(db, project, with_text=request.task)
    reply = OutcomeRecorded(success=True)
    if capsule and capsule.standing:
        before = Standing(**capsule.standing)
        after = before.succeeded() if request.success else before.failed()
        await memories.update(db, capsule, replace(capsule, standing=asdict(after)))
        reply.id = reply.capsule_id = capsule.id
        reply.maturity = after.maturity
    if not request.success:
        reply.id = reply.lesson_id = (await keep(db, replace(outcome, type="lesson"))).id
    elif request.steps and not capsule:
        made = replace(outcome, type="skill", area="experience", standing=asdict(Standing()))
        reply.id = reply.capsule_id = (await keep(db, made)).id
        reply.maturity = Standing().maturity
    elif not capsule or not all(t in capsule.content for t in (request.summary, *request.steps)):
        reply.id = (await keep(db, outcome)).id  # It says something that no capsule holds.
    return reply


async def keep(db: Connection, memory: Memory) -> Saved:
    return await MemoryWriter(memory.project).save(db, Draft(memory))


def _as_memory(call: Call, request: RecordOutcome) -> Memory:
    verdict = (
        "" if request.steps and request.success else "Succeeded." if request.success else "Failed."
    )
    steps = (f"{number}. {step}" for number, step in enumerate(request.steps, 1))
    lines = [headline(request.task), request.summary.strip() or verdict, *steps]
    return Memory(
        project=call.caller.project,
        type="conclusion",
        content="\n".join(filter(None, lines)),
        author=call.caller.agent,
        source=call.caller.source,
        session=call.caller.session,
        created_at=call.at,
    )
