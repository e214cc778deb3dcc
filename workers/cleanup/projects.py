"""What `brain project` asks for."""

from collections.abc import Awaitable, Callable

from brain.core import project_names
from brain.core.aliases import Aliases, may_use, tokens_for
from brain.core.project_names import Refused
from brain.core.quoting import name as quoted
from brain.schemas.projects import Changed, Delete, Listing, Merge, Project, Rename
from brain.schemas.tool import Call, Caller, Nothing
from brain.store import memories, project_moves, projects, tokens
from brain.store.database import Connection, Database
from brain.workers.cleanup.project_changes import ProjectChanges

_READ_S = 25


class _View:
    """The projects as one caller may know them."""

    def __init__(self, caller: Caller, every: list[Project], aliases: Aliases) -> None:
        self.every, self.aliases = every, aliases
        if all(project.id != caller.project for project in every):
            every = [*every, Project(id=caller.project, name=caller.label or caller.project)]
        self.visible = [project for project in every if may_use(caller, project.id, aliases)]

    @classmethod
    async def of(cls, db: Connection, caller: Caller) -> "_View":
        return cls(caller, await projects.described(db), await projects.aliases(db))

    def choose(self, given: str) -> Project:
        return project_names.choose(given, self.visible)


class Projects:
    def __init__(self, database: Database, changes: ProjectChanges) -> None:
        self._database, self._changes = database, changes

    async def show(self, call: Call, _: Nothing) -> Listing:
        listed = filter(project_names.is_listed, (await self._view(call)).visible)
        return Listing(projects=list(listed), current=call.caller.project)

    async def rename(self, call: Call, request: Rename) -> Changed:
        async def change(db: Connection, view: _View) -> Changed:
            former, name = view.choose(request.project), request.name
            project_names.check_name(name, former, view.every)
            grants = await tokens.every(db)
            if tokens_for(name, grants, view.aliases) - tokens_for(former.id, grants, view.aliases):
                raise Refused(
                    f"The name {quoted(name)} is taken: a token is for it, and would gain this "
                    "project. Pick another, or use `brain project merge`."
                )
            if name != former.id:
                if name not in view.aliases:  # It may have been used, with nothing kept.
                    await project_moves.merge(db, name, former.id, call.at)
                await projects.add_alias(db, name, former.id, "name")
            await memories.lock(db, former.id)
            await projects.set_label(db, former.id, name)
            return Changed(project=await _described(db, former.id), former=former)

        reply = await self._change(call, change)
        if reply.project and reply.project.name != reply.project.id:
            await self._changes.after_merge(reply.project.name, reply.project.id)
        return reply

    async def merge(self, call: Call, request: Merge) -> Changed:
        async def change(db: Connection, view: _View) -> Changed:
            source, target = view.choose(request.project), view.choose(request.into)
            if source.id == target.id:
                raise Refused(
                    f"{quoted(request.project)} and {quoted(request.into)} are one project."
                )
            grants = await tokens.every(db)
            before, after = (tokens_for(one.id, grants, view.aliases) for one in (source, target))
            combined = await project_moves.merge(db, source.id, target.id, call.at)
            await projects.add_alias(db, source.id, target.id, "merged")
            if target.name != target.id:
                await projects.set_label(db, target.id, target.name)
            return Changed(
                project=await _described(db, target.id),
                former=source,
                repeats=combined.repeats,
                superseded=combined.superseded,
                locked_out=sorted(before - after),
            )

        reply = await self._change(call, change)
        if reply.project and reply.former:
            await self._changes.after_merge(reply.former.id, reply.project.id)
        return reply

    async def delete(self, call: Call, request: Delete) -> Changed:
        def choose(view: _View) -> Project:
            listed = [project for project in view.visible if project_names.is_listed(project)]
            return project_names.choose(request.project, listed)

        async def change(db: Connection, view: _View) -> Changed:
            project = choose(view)
            await project_moves.erase(db, project.id)
            return Changed(project=project)

        if request.dry_run:
            try:
                return Changed(project=choose(await self._view(call)), dry_run=True)
            except Refused as refused:
                return _refusal(refused)
        reply = await self._change(call, change)
        if reply.project:
            await self._changes.after_delete(reply.project.id, reply.project.aliases)
        return reply

    async def _view(self, call: Call) -> _View:
        await self._changes.save_uses()
        async with self._database.connection(_READ_S) as db:
            return await _View.of(db, call.caller)

    async def _change(
        self, call: Call, change: Callable[[Connection, _View], Awaitable[Changed]]
    ) -> Changed:
        """`change` refuses before it writes."""

        async def write(db: Connection) -> Changed:
            try:
                return await change(db, await _View.of(db, call.caller))
            except Refused as refused:
                return _refusal(refused)

        await self._changes.save_uses()
        return await self._changes.once(call, Changed, write)


def _refusal(refused: Refused) -> Changed:
    return Changed(success=False, error=str(refused), candidates=refused.candidates or None)


async def _described(db: Connection, project: str) -> Project:
    (found,) = await projects.described(db, [project])
    return found
