"""One of the agent's tools has failed: show the lessons about similar errors, and past cures."""

import asyncio

from brain.core import quoting
from brain.core.error_lines import error_lines
from brain.gateway.events import _showing
from brain.gateway.events._hook_call import HookCall
from brain.schemas.errors import BrainError
from brain.schemas.history import CURES, AskCures, PastCure
from brain.schemas.search import Search
from brain.schemas.team import Reaction
from brain.settings.patience import stretched

_HEADING = ("Lessons about similar errors:", "类似错误的教训：")
_CURES_HEADING = (
    "What cured this error in an earlier session:",
    "此前的会话是这样解决这个错误的：",
)
_WORKED = ("{} worked after: {}", "{} 在这些步骤之后成功：{}")
_RAN, _EDITED = ("ran {}", "运行 {}"), ("edited {}", "修改 {}")
_SAID = (". The agent said {}", "。智能体的说明：{}")
_WAIT_S = stretched(0.8)
_COMMAND_CHARS, _ACCOUNT_CHARS = 200, 300


async def react(call: HookCall) -> Reaction:
    """Each is shown every time that its error comes, also if it has been shown before."""
    if not call.event.text.strip():
        return Reaction()
    lessons, cures = await asyncio.gather(_lessons(call), _cures(call))
    return Reaction(context=_showing.as_context(call, [*lessons, *cures]))


async def _lessons(call: HookCall) -> list[str]:
    asked = Search(query=call.event.text, type="lesson", limit=_showing.MOST_SHOWN)
    lessons = await _showing.search(call, asked)
    await _showing.mark_shown(call, [lesson.id for lesson in lessons])
    return _showing.listed(call, call.in_language(*_HEADING), lessons)


async def _cures(call: HookCall) -> list[str]:
    if not (error := "\n".join(error_lines(call.event.text))):
        return []
    try:
        found = await call.bus.ask(CURES, AskCures(error=error), call.caller, timeout_s=_WAIT_S)
    except BrainError:  # The lessons are still worth showing.
        return []
    lines = [_line(call, past) for past in found.cures]
    return [call.in_language(*_CURES_HEADING), *lines] if lines else []


def _line(call: HookCall, past: PastCure) -> str:
    cure = past.cure
    done = [
        call.in_language(*wording).format(", ".join(shown))
        for wording, shown in (
            (_RAN, [quoting.quote(step, _COMMAND_CHARS) for step in cure.steps]),
            (_EDITED, [quoting.name(path) for path in cure.files]),
        )
        if shown
    ]
    command = quoting.quote(cure.command, _COMMAND_CHARS)
    line = call.in_language(*_WORKED).format(command, "; ".join(done))
    if cure.account:
        line += call.in_language(*_SAID).format(quoting.quote(cure.account, _ACCOUNT_CHARS))
    source = f"{past.source} session {quoting.name(past.session)}" if past.session else past.source
    return f"- {line} ({source}, {past.at.date().isoformat()})"
