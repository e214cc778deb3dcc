"""Gathers the injection."""

from brain.bus import heartbeats, presence
from brain.bus.leases import Leases
from brain.core import injection, quoting, recaps, snapshots
from brain.core.estimate import estimate_tokens
from brain.core.injection import Standing
from brain.core.lease_text import describe
from brain.core.memory import Memory
from brain.core.passages import excerpt
from brain.schemas.continuity import Inject, Injection, InjectionMeta
from brain.schemas.records import SessionRecord
from brain.schemas.tool import Call, Queue
from brain.store import memories, sessions, tasks
from brain.store.database import Connection
from brain.workers.duties import Services
from brain.workers.finder import Finder, Question

_SNAPSHOTS_READ = 40
SNAPSHOTS_SHOWN = 6


async def snapshots_in_force(db: Connection, project: str, live: set[str]) -> list[SessionRecord]:
    """The latest few, and the latest word on the user however old it is."""
    recent = await sessions.newest(db, project, _SNAPSHOTS_READ, bare=False)
    found = snapshots.in_force(recent, live)
    found = [s for at, s in enumerate(found) if at < SNAPSHOTS_SHOWN or s.id in live]
    if not any(session.user_info for session in found):
        about = await sessions.newest_about_user(db, project)
        if about and about.user_info:
            rest = dict.fromkeys(("current_tasks", "pending_todos", "conclusions"))
            found.append(about.model_copy(update=rest))
    return found


class Briefing:
    def __init__(self, services: Services, finder: Finder) -> None:
        self._database, self._redis, self._finder = services.database, services.bus.redis, finder
        self._ceiling = services.settings.limits.injection_max_tokens

    async def inject(self, call: Call, request: Inject) -> Injection:
        budget, standing = min(request.max_tokens, self._ceiling), Standing()
        most = budget // 25
        live = await self._read_team(call, standing)
        async with self._database.connection() as db:
            await _read_store(db, call, request, standing, live, most)
        if request.task:
            await self._read_relevant(call, request.task, standing, min(50, max(3, budget // 250)))
        text, left_out = injection.compose(standing, budget, call.caller.language, call.at)
        shown: list[Memory] = [*standing.about_user, *standing.decisions, *standing.latest]
        shown += (memory for memory, _ in standing.relevant)
        ids = [memory.id for memory in shown if memory.id in text]
        meta = InjectionMeta(
            timestamp=call.at,
            estimated_tokens=estimate_tokens(text),
            budget_tokens=budget,
            sources={
                "snapshot": bool(standing.snapshots),
                "buffer": bool(standing.buffer),
                "sessionStore": bool(standing.tasks or standing.decisions),
                "memories": bool(shown),
            },
            left_out=left_out,
            memory_ids=ids[:25],
        )
        return Injection(injection=text, meta=meta, shown=ids)

    async def _read_team(self, call: Call, standing: Standing) -> set[str]:
        """Returns the sessions that are live."""
        workers = await heartbeats.workers(self._redis)
        standing.healthy = {w.kind for w in workers if not (w.activity or w.problem)} == set(Queue)
        team = await presence.team(self._redis, call.caller.project)
        others = [quoting.name(t.name) for t in team if t.session != call.caller.session]
        standing.team = [f"- {', '.join(others[at : at + 8])}" for at in range(0, len(others), 8)]
        held = await Leases(self._redis, call.caller.project).find()
        leases = [f"- {describe(lease)}" for lease in held if lease.session != call.caller.session]
        standing.team = [*standing.team[:1], *leases, *standing.team[1:]]
        return {teammate.session for teammate in team}

    async def _read_relevant(self, call: Call, task: str, standing: Standing, limit: int) -> None:
        answer = await self._finder.find(
            Question(call.caller.project, task, call.local_time, limit).of(call.caller)
        )
        standing.healthy = standing.healthy and not answer.shortfalls
        always = {memory.id for memory in standing.about_user}
        standing.relevant = [
            (m.memory, excerpt(m.memory.content, 1000, m.evidence.span, answer.terms))
            for m in answer.matches
            if m.bears and m.memory.id not in always
        ]
        chosen = {memory.id for memory, _ in standing.relevant}
        decisions = [decision for decision in standing.decisions if decision.id not in chosen]
        standing.totals["decisions"] -= sum(bool(m.topic) for m, _ in standing.relevant)
        standing.decisions = decisions


async def _read_store(
    db: Connection, call: Call, request: Inject, standing: Standing, live: set[str], most: int
) -> None:
    project, submodules = call.caller.project, call.caller.submodules
    totals = await memories.counts(db, project, submodules) | await sessions.counts(db, project)
    by_status = await tasks.counts(db, project)
    standing.totals = totals | {"tasks": by_status["pending"] + by_status["in_progress"]}
    standing.about_user = await memories.about_user(db, project, most, submodules)
    standing.snapshots = await snapshots_in_force(db, project, live)
    standing.checkpoints = await sessions.open_entries(db, project, "checkpoint", most // 4 + 1)
    standing.buffer = await sessions.open_entries(db, project, "buffer", most // 8 + 1)
    recaps.hide_requests(call.caller, [*standing.checkpoints, *standing.buffer])
    if request.include_session_store:
        standing.tasks = await tasks.open_ones(db, project, most // 2)
        standing.active_at = await tasks.last_active(db, project)
        standing.decisions = await memories.decisions(db, project, most // 8 + 1, submodules)
    else:
        standing.totals["decisions"] = 0
    if not request.task:
        standing.latest = await memories.latest(
            db, project, most // 10 + 1, call.caller.session, submodules
        )
        standing.totals["latest"] = totals["memories"] - totals["user"] - totals["decisions"]
