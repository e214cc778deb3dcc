"""Brings along what a checkout stored under the ids that it had before."""

from brain.core import following
from brain.core.aliases import resolve
from brain.core.following import Plan, Step
from brain.core.project_names import is_listed
from brain.schemas.fields import Model
from brain.schemas.projects import Follow, Followed
from brain.schemas.tool import Call
from brain.store import project_moves, projects, tokens
from brain.store.database import Connection, Database
from brain.workers.cleanup.project_changes import ProjectChanges

_READ_S = 25


class _Done(Model):
    steps: list[Step]
    remarks: list[str]


class Follower:
    def __init__(self, database: Database, changes: ProjectChanges) -> None:
        self._database, self._changes = database, changes

    async def follow(self, call: Call, request: Follow) -> Followed:
        async def change(db: Connection) -> _Done:
            plan = await _plan(db, call, request)
            for step in plan.steps:
                await _take(db, call, step)
            return _Done(steps=plan.steps, remarks=plan.remarks)

        await self._changes.save_uses()
        async with self._database.connection(_READ_S) as db:
            preview = await _plan(db, call, request)
        if not preview.steps:  # As for nearly every checkout.
            return Followed(remarks=preview.remarks)
        done = await self._changes.once(call, _Done, change)
        for step in done.steps:
            if step.what == "work":
                await self._changes.after_move(step.source, step.target, same_names=False)
            else:
                same_names = step.folder == "."
                await self._changes.after_merge(step.source, step.target, same_names=same_names)
        return Followed(remarks=done.remarks)


async def _plan(db: Connection, call: Call, request: Follow) -> Plan:
    aliases = await projects.aliases(db)
    here = resolve(request.project, aliases)
    clones = resolve(request.first_commit or here, aliases)
    found = await projects.described(db, [here, clones, *request.folders])
    known = following.Known(
        aliases,
        await tokens.every(db),
        holding={one.id for one in found if is_listed(one)},
        working={one.id for one in found if one.tasks or one.snapshots or one.messages},
        folders=[folder for one in found if one.id in (here, clones) for folder in one.folders],
    )
    return following.plan(request, call.caller, known)


async def _take(db: Connection, call: Call, step: Step) -> None:
    if step.what == "work":
        await project_moves.move_work(db, step.source, step.target)
        return
    before = {one.id: one for one in await projects.described(db, [step.source, step.target])}
    await project_moves.merge(
        db, step.source, step.target, call.at, folder=step.folder, keeps_access=True
    )
    await projects.add_alias(db, step.source, step.target, step.what)
    named = [
        one for one in map(before.get, (step.target, step.source)) if one and one.name != one.id
    ]
    if named and step.folder == ".":  # A name that a person gave comes before a folder's.
        kept = max(named, key=lambda one: one.name in one.aliases)
        await projects.set_label(db, step.target, kept.name)
