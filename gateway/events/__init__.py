"""What hooks do. Each kind of event that a host reports has a module here, with one `react`."""

from collections.abc import Awaitable, Callable

from brain.bus import presence
from brain.bus.client import Bus
from brain.bus.conversations import Conversation
from brain.core.recognition import gateways_of
from brain.gateway.events import commit, compact, edit, end, failure, prompt, start
from brain.gateway.events._hook_call import HookCall
from brain.gateway.events._joining import team_with
from brain.gateway.leases import LockTools
from brain.schemas.paths import FILE
from brain.schemas.team import Event, Reaction
from brain.schemas.tool import Caller
from brain.settings.model import Settings

_REACTIONS: dict[str, Callable[[HookCall], Awaitable[Reaction]]] = {
    "start": start.react,
    "prompt": prompt.react,
    "edit": edit.react,
    "commit": commit.react,
    "failure": failure.react,
    "compact": compact.react,
    "end": end.react,
}


class Events:
    def __init__(self, bus: Bus, locks: LockTools, settings: Settings) -> None:
        self.bus, self.locks = bus, locks
        self.review_every = settings.limits.conversation_review_threshold

    async def react(self, caller: Caller, event: Event) -> Reaction:
        """Work out which agent the hook belongs to, renew its leases, and handle the event."""
        # An event's paths are files, even one like `Makefile` that does not exist yet.
        caller = caller.model_copy(update={"seen": dict.fromkeys(event.paths, FILE) | caller.seen})
        team = await team_with(self.bus.redis, caller, event)
        own = gateways_of(event, caller, team)
        if own:
            caller = caller.as_teammate(own[0].name, own[0].session)
        sessions = {caller.session, *(teammate.session for teammate in own)}
        await self.bus.redis.pipeline(*(presence.touching(s, collects=False) for s in sessions))
        conversation = f"{caller.token or ''}:{caller.project}:{event.host_session}"
        call = HookCall(
            bus=self.bus,
            locks=self.locks,
            review_every=self.review_every,
            caller=caller,
            event=event,
            conversation=Conversation(self.bus.redis, conversation),
            own_sessions=sessions,
            live_sessions={teammate.session for teammate in team},
        )
        return await _REACTIONS[event.kind](call)
