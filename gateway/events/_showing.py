"""Fetches memories for a hook, and writes them as context for the agent."""

from collections.abc import Sequence
from contextlib import suppress

from brain.core import memory_lines, quoting
from brain.core.validity import Change, Validity
from brain.gateway.events._hook_call import KNOWN_AS, SHOWN, HookCall
from brain.schemas.continuity import INJECT, Inject
from brain.schemas.errors import BrainError
from brain.schemas.memory import Summary
from brain.schemas.messages import NOTE_SHOWN, Shown
from brain.schemas.search import SEARCH, Hit, Search
from brain.schemas.tool import Caller
from brain.settings.patience import stretched

MOST_SHOWN = 3
_WAIT_S = stretched(1.2)
"""A hook gives up after 1.5 s."""
_NOTE_S = stretched(0.15)
_TEXT_CHARS = 400
_EARLIER_RELEASES_SCORE = 0.5
"""What a hit needs if its worker is too old to say whether it is sure."""


async def injection(call: HookCall, task: str | None = None) -> str:
    reply = await call.bus.ask(INJECT, Inject(task=task), call.caller, timeout_s=_WAIT_S)
    call.refer(reply)
    await mark_shown(call, reply.meta.memory_ids)
    return reply.injection


async def search(call: HookCall, asked: Search) -> list[Hit]:
    """Only the hits that the worker is sure of: nobody asked for this search."""
    found = await call.bus.ask(SEARCH, asked, call.caller, timeout_s=_WAIT_S)
    call.refer(found)
    return [hit for hit in found.results if _is_sure(hit)]


def _is_sure(hit: Hit) -> bool:
    if hit.sure is None:
        return not hit.weak and hit.score >= _EARLIER_RELEASES_SCORE
    return hit.sure


async def mark_shown(call: HookCall, memory_ids: Sequence[str]) -> None:
    await call.conversation.first_time([SHOWN + memory_id for memory_id in memory_ids])
    with suppress(BrainError):  # It costs only the notice of a decision's change.
        await _note_shown(call, memory_ids)


async def note_shown_under_own_name(call: HookCall) -> None:
    """A start hook may come before its agent's `brain mcp`, and then goes by a stand-in name."""
    if new := await call.conversation.first_time([KNOWN_AS + call.caller.holder_name()]):
        marks = await call.conversation.read()
        try:
            await _note_shown(call, [m.removeprefix(SHOWN) for m in marks if m.startswith(SHOWN)])
        except BrainError:
            await call.conversation.unmark(*new)  # The next hook tries again.


async def _note_shown(call: HookCall, memory_ids: Sequence[str]) -> None:
    if memory_ids:
        await call.bus.ask(NOTE_SHOWN, Shown(ids=list(memory_ids)), call.caller, timeout_s=_NOTE_S)


def listed(call: HookCall, heading: str, memories: Sequence[Summary]) -> list[str]:
    """A line for each memory under the heading, or no lines at all."""
    return [heading, *(_line(m, call.caller) for m in memories)] if memories else []


def as_context(call: HookCall, lines: list[str]) -> str | None:
    return quoting.wrap(lines, call.caller.language) if lines else None


def _line(memory: Summary, caller: Caller) -> str:
    shown = (memory.content, memory.author, memory.created_at, memory.area or memory.type)
    line = memory_lines.line(*shown, memory.id, _TEXT_CHARS)
    if caller.judges:
        return line
    # A hook of an earlier release sends the hashes of the files that it edits, and no more.
    then = (memory.file_hashes or {}).items()
    changes = [Change("changed", path) for path, old in then if caller.seen.get(path, old) != old]
    return memory_lines.marked(line, {memory.id: Validity(changes)}, drops_void=False)
