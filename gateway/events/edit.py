"""The agent is about to edit files: deny it under another's lease, or show the files' notes."""

from dataclasses import replace

from brain.bus.leases import Denied
from brain.gateway.events._denying import denial, leases_on_paths
from brain.gateway.events._hook_call import EDITED, NOTES_SHOWN, HookCall
from brain.gateway.events._saving import save_snapshot
from brain.gateway.events._showing import as_context, listed
from brain.gateway.leases import holder_of, targets_of
from brain.schemas.errors import BrainError
from brain.schemas.leases import Lease
from brain.schemas.memory import Summary
from brain.schemas.team import Reaction

_MOST_PATHS = 100
_HEADING = ("The team's notes on this file:", "团队关于此文件的记录：")


async def react(call: HookCall) -> Reaction:
    found = await leases_on_paths(call)
    if denied := denial(call, found) or await _lease_automatically(call, found):
        return denied
    if call.event.config_changes:
        await save_snapshot(call, buffer="\n".join(call.event.config_changes))
    notes = await _new_notes(call, call.event.paths[:_MOST_PATHS])
    return Reaction(context=as_context(call, listed(call, call.in_language(*_HEADING), notes)))


async def _lease_automatically(call: HookCall, own: list[Lease]) -> Reaction | None:
    """With `auto_lease`, lease the other paths too. A denial if somebody has just taken one."""
    caller = call.caller
    if not (call.event.auto_lease and caller.may_write):
        return None
    tickets = caller.worktree.tickets if caller.worktree else {}
    # An automatic lease is taken again if the edit is in another work tree, with another ticket.
    held = {lease.file for lease in own if lease.ticket in (None, tickets.get(lease.file))}
    unheld = [target for target in targets_of(caller, call.event.paths) if target.file not in held]
    if not unheld:
        return None
    holder = replace(holder_of(caller), agent=own[0].locked_by) if own else holder_of(caller)
    outcome = await call.leases.acquire(unheld, holder, reason="editing", tickets=tickets)
    return denial(call, [outcome.lease]) if isinstance(outcome, Denied) and outcome.lease else None


async def _new_notes(call: HookCall, paths: list[str]) -> list[Summary]:
    """Records the files as edited. Notes that cannot be had now are shown at the next edit."""
    marks = [kind + path for kind in (EDITED, NOTES_SHOWN) for path in paths]
    new = [m for m in await call.conversation.first_time(marks) if m.startswith(NOTES_SHOWN)]
    if not new:
        return []
    try:
        return await call.locks.notes(call.caller, [m.removeprefix(NOTES_SHOWN) for m in new])
    except BrainError:
        await call.conversation.unmark(*new)
        raise
