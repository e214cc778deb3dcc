"""A subagent acts for its parent, but has a context of its own: it has been shown nothing yet."""

from brain.bus.connection import Redis
from brain.bus.conversations import Conversation
from brain.gateway.events._hook_call import EDITED, HookCall
from brain.schemas.team import Event, Reaction
from brain.schemas.tool import Caller


def conversation_of(redis: Redis, caller: Caller, event: Event) -> Conversation:
    name = _parents(caller, event)
    return Conversation(redis, f"{name}:{caller.subagent}" if caller.subagent else name)


async def credit_parent(call: HookCall, reaction: Reaction) -> None:
    """What a subagent edits belongs in its parent's recap."""
    if call.caller.subagent and call.event.kind == "edit" and not reaction.deny:
        parent = Conversation(call.bus.redis, _parents(call.caller, call.event))
        await parent.first_time([EDITED + path for path in call.event.paths[:100]])


def _parents(caller: Caller, event: Event) -> str:
    return f"{caller.token or ''}:{caller.project}:{event.host_session}"
