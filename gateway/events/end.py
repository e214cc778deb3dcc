"""The conversation ends: free the agent's leases, save what it was doing, and end its session."""

from contextlib import suppress

from brain.bus import leased_in, presence
from brain.core.recaps import ENDED
from brain.gateway.events._hook_call import HookCall
from brain.gateway.events._saving import recap, save_snapshot
from brain.schemas.continuity import END_SESSION, EndSession
from brain.schemas.errors import BrainError
from brain.schemas.team import Reaction
from brain.settings.patience import stretched


async def react(call: HookCall) -> Reaction:
    for session in call.own_sessions:
        await leased_in.leave(call.bus.redis, session, call.caller.project, fixed_too=True)
    last_work = await recap(call)
    await call.conversation.end()
    await save_snapshot(call, buffer=f"{ENDED} {last_work}" if last_work else "")
    # Claude Code's agent goes on after `/clear`. A Codex terminal that ends has closed.
    goes_on = call.event.one_agent_a_process
    if not goes_on:
        await presence.leave(call.bus.redis, call.caller.session)
    with suppress(BrainError):  # The cleanup worker also ends sessions, later.
        await call.bus.ask(
            END_SESSION, EndSession(keeps_tasks=goes_on), call.caller, timeout_s=stretched(0.5)
        )
    return Reaction()
