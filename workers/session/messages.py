"""Answers `message`."""

from collections import Counter

from brain.bus import presence
from brain.core import quoting
from brain.core.addresses import Ambiguous, of_session
from brain.core.notices import Kind
from brain.schemas.messages import EVERYONE, Message, Sent
from brain.schemas.team import Teammate
from brain.schemas.tool import Call, Caller
from brain.store import calls
from brain.store.database import Connection
from brain.workers.duties import Services
from brain.workers.outbox import Outbox
from brain.workers.session.addressing import addressee

_NAMED = 20


class Messages:
    def __init__(self, services: Services) -> None:
        self._services, self._redis = services, services.bus.redis

    async def send(self, call: Call, request: Message) -> Sent:
        caller, outbox = call.caller, Outbox(call.caller.project, call.caller)
        if request.to == EVERYONE:
            kind, (to, reply) = Kind.BROADCAST, await self._to_everyone(caller)
        else:
            kind, (to, reply) = Kind.MESSAGE, await self._to_one(caller, request.to)

        async def write(db: Connection) -> Sent:
            await outbox.post(db, to, kind, text=request.text)
            return reply

        sent = await calls.once(self._services.database, call.id, Sent, write)
        await outbox.raise_flags(self._redis)
        return sent

    async def _to_everyone(self, caller: Caller) -> tuple[list[str], Sent]:
        await presence.until_all_have_reported(self._redis)
        others = await self._others(caller)
        # Mail to a name outlasts a restart, so only live sessions that share one go by their ids.
        if namesakes := _namesakes(await presence.team(self._redis, caller.project)):
            namesakes = _namesakes(await presence.still_beating(self._redis, namesakes))
        alone = sorted(set(others) - {teammate.name for teammate in namesakes})
        namesakes = [teammate for teammate in namesakes if teammate.session != caller.session]
        if to := [*alone, *(of_session(teammate.session) for teammate in namesakes)]:
            names = sorted([*alone, *(teammate.name for teammate in namesakes)])
            return to, Sent(success=True, to=names[:200])
        return [], Sent(success=False, error="No other agent is present, so nothing was sent.")

    async def _to_one(self, caller: Caller, given: str) -> tuple[list[str], Sent]:
        try:
            found = await addressee(self._services, caller.project, given)
        except Ambiguous as error:
            return [], Sent(success=False, error=str(error))
        reply = Sent(success=True, to=[found.name])
        if not found.is_present:
            others = ", ".join(map(quoting.name, (await self._others(caller))[:_NAMED]))
            reply.message = (
                f"{quoting.name(found.name)} is not present, so it waits for an agent of that "
                f"name. Present: {others or 'nobody else'}."
            )
        return [found.address], reply

    async def _others(self, caller: Caller) -> list[str]:
        return sorted(await presence.names(self._redis, caller.project) - {caller.holder_name()})


def _namesakes(team: list[Teammate]) -> list[Teammate]:
    counts = Counter(teammate.name for teammate in team)
    return [teammate for teammate in team if counts[teammate.name] > 1]
