"""A conversation or a subagent starts, resumes or has been compacted: inject the briefing."""

from brain.gateway.events._hook_call import CHECKPOINTED, EDITED, NOTES_SHOWN, SHOWN, HookCall
from brain.gateway.events._showing import injection
from brain.schemas.team import Reaction


async def react(call: HookCall) -> Reaction:
    # After a compaction the agent no longer has what it was shown.
    await call.conversation.unmark(SHOWN, EDITED, NOTES_SHOWN, CHECKPOINTED)
    return Reaction(context=await injection(call))
