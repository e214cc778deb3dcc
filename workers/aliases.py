"""Takes a call to the project that its name leads to, and keeps Redis's copy of the aliases."""

from typing import Any

from brain.bus import projects as copies
from brain.bus.worker import Route
from brain.core.aliases import names_used_by, settle
from brain.schemas.fields import Model
from brain.schemas.projects import AllAliases, Merged
from brain.schemas.tool import Call, Nothing
from brain.store import projects
from brain.workers.duties import Services


class AliasKeeper:
    def __init__(self, services: Services) -> None:
        self._database, self._redis = services.database, services.bus.redis

    def settling(self, route: Route) -> Route:
        """A gateway has done this for nearly every call. One of an earlier release has not."""

        async def handle(call: Call, request: Any) -> Model:
            if not call.caller.settled:
                call = await self._settled(call)
            try:
                return await route.handle(call, request)
            except Merged:
                return await route.handle(await self._settled(call), request)

        return Route(route.tool, handle)

    async def _settled(self, call: Call) -> Call:
        async with self._database.connection() as db:
            found = await projects.aliases(db, names_used_by(call.caller))
        return call.model_copy(update={"caller": settle(call.caller, found)})

    async def read(self, _: Call, __: Nothing) -> AllAliases:
        return await self.copy_aliases()

    async def copy_aliases(self) -> AllAliases:
        """A change that is under way writes the copy itself, and no older one may land on that."""
        async with self._database.transaction() as db:
            quiet = await projects.none_under_way(db)
            found = await projects.aliases(db)
            if quiet:
                await copies.write_aliases(self._redis, found, changing=False)
        return AllAliases(aliases=found)
