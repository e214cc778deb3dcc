"""git is about to commit: deny it if another agent has leased a staged file."""

from brain.gateway.events._denying import denial, leases_on_paths
from brain.gateway.events._hook_call import HookCall
from brain.schemas.team import Reaction


async def react(call: HookCall) -> Reaction:
    return denial(call, await leases_on_paths(call)) or Reaction()
