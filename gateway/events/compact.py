"""The host is about to compact the conversation: save what it was doing."""

from brain.core.recaps import COMPACTED
from brain.gateway.events._hook_call import HookCall
from brain.gateway.events._saving import recap, save_snapshot
from brain.schemas.team import Reaction


async def react(call: HookCall) -> Reaction:
    await save_snapshot(call, buffer=f"{COMPACTED} {await recap(call)}".strip())
    return Reaction()
