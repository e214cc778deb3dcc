"""Notes which decisions each agent has been shown, so that it can be told when one changes."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from brain.bus.worker import Route
from brain.schemas.continuity import Done, Injection, Snapshot
from brain.schemas.errors import BrainError
from brain.schemas.fields import Model
from brain.schemas.judgement import Plan
from brain.schemas.leases import FileNotes
from brain.schemas.memory import Page, Summary, Whole
from brain.schemas.messages import Shown
from brain.schemas.search import Hits
from brain.schemas.tool import Call, Caller
from brain.settings.patience import stretched
from brain.store import mail
from brain.workers.duties import Services

_REMEMBERED, _REMEMBERED_S = 50_000, 3600
_WAIT_S = stretched(0.5)


class ShownDecisions:
    def __init__(self, services: Services) -> None:
        self._database = services.database
        self._noted: set[tuple[str, str, str]] = set()
        """Saves a write when the same reader is shown the same decision again."""
        self._noted_since = time.monotonic()

    def noting(self, route: Route) -> Route:
        async def handle(call: Call, request: Any) -> Model:
            reply = await route.handle(call, request)
            # A hook shows only some of what it fetches, and says which. The dashboard is no agent.
            if call.caller.source not in ("hook", "dashboard"):
                with suppress(BrainError):  # The answer matters more.
                    await self._note(call.caller, _may_be_decisions(reply))
            return reply

        return Route(route.tool, handle)

    async def note(self, call: Call, request: Shown) -> Done:
        await self._note(call.caller, request.ids)
        return Done()

    async def _note(self, caller: Caller, ids: Sequence[str]) -> None:
        reader = (caller.project, caller.holder_name())
        if new := [memory_id for memory_id in ids if (*reader, memory_id) not in self._noted]:
            async with self._database.connection(_WAIT_S) as db:
                await mail.note_shown(db, *reader, new)
            now = time.monotonic()
            if len(self._noted) > _REMEMBERED or now - self._noted_since > _REMEMBERED_S:
                self._noted, self._noted_since = set(), now
            self._noted.update((*reader, memory_id) for memory_id in new)


def _may_be_decisions(reply: Model) -> Sequence[str]:
    match reply:
        case Hits(results=found) | Page(items=found) | FileNotes(notes=found):
            return _configs(found)
        case Whole(topic=str()):
            return [reply.id]
        case Injection():
            return reply.shown
        case Snapshot():
            return [decision.id for decision in reply.recent_decisions]
        case Plan():
            return [*(decision.id for decision in reply.decisions), *_configs(reply.notes)]
    return []


def _configs(found: Sequence[Summary]) -> list[str]:
    return [memory.id for memory in found if memory.type == "config"]
