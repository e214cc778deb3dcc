"""The user sends a prompt: show related memories, and say when to review or to checkpoint."""

from contextlib import suppress

from brain.core import quoting, recaps
from brain.core.chatter import is_chatter
from brain.core.passages import excerpt
from brain.core.prompts import users_words
from brain.gateway.events import _saving, _showing
from brain.gateway.events._hook_call import CHECKPOINTED, SHOWN, HookCall
from brain.schemas.errors import BrainError
from brain.schemas.search import Search
from brain.schemas.team import Reaction

_CHECKPOINT_AT = 0.8
"""The share of the context that is in use."""
_HEADING = ("Memories that may bear on this:", "可能相关的记忆：")
_REVIEW_DUE = (
    "{} turns have passed, so a review is due: decisions, lessons and outcomes that are not in "
    "brain yet would be lost with this conversation.",
    "已经过 {} 轮对话，该复盘了：尚未存入 brain 的决策、教训和结果会随本次对话丢失。",
)
_NEARLY_FULL = (
    "The context is {:.0%} full, and a checkpoint was saved. brain_save_snapshot can add the "
    "current tasks and to-dos to it.",
    "上下文已用 {:.0%}，已保存检查点。可用 brain_save_snapshot 补充当前任务和待办。",
)


async def react(call: HookCall) -> Reaction:
    # What a host or a parent agent sends is no turn of the user's, and nothing to search for.
    words = None if call.caller.subagent else users_words(call.event.text)
    text = quoting.without_our_blocks(words or "").strip()
    turns = 0 if words is None else await call.conversation.count_turn(excerpt(text, 300))
    reaction, briefing, lines = Reaction(), None, []
    with suppress(BrainError):  # The reminders below do not need a worker.
        if call.event.missed_start:
            briefing = await _showing.injection(call, text or None)
        elif not is_chatter(text):
            lines += await _related(call, text)
    if turns and turns % call.review_every == 0:
        reaction.review_due = True
        lines.append(call.in_language(*_REVIEW_DUE).format(turns))
    lines += await _checkpoint_if_nearly_full(call)
    reaction.context = "\n".join(filter(None, [briefing, _showing.as_context(call, lines)])) or None
    return reaction


async def _related(call: HookCall, text: str) -> list[str]:
    """Strong matches that this conversation has not been shown."""
    hits = await _showing.search(call, Search(query=text, limit=6))
    marks = await call.conversation.read()
    new = [hit for hit in hits if SHOWN + hit.id not in marks]
    shown = new[: _showing.MOST_SHOWN]
    await _showing.mark_shown(call, [hit.id for hit in shown])
    return _showing.listed(call, call.in_language(*_HEADING), shown)


async def _checkpoint_if_nearly_full(call: HookCall) -> list[str]:
    share = call.event.context_share
    if share < _CHECKPOINT_AT or not await call.conversation.first_time([CHECKPOINTED]):
        return []
    recap = await _saving.recap(call)
    await _saving.save_snapshot(call, checkpoint=f"{recaps.NEARLY_FULL.format(share)} {recap}")
    return [call.in_language(*_NEARLY_FULL).format(share)]
