"""One of the agent's tools has failed: show the lessons about similar errors."""

from brain.gateway.events import _showing
from brain.gateway.events._hook_call import HookCall
from brain.schemas.search import Search
from brain.schemas.team import Reaction

_HEADING = ("Lessons about similar errors:", "类似错误的教训：")


async def react(call: HookCall) -> Reaction:
    """A lesson is shown each time that its error comes, also if it has been shown before."""
    if not call.event.text.strip():
        return Reaction()
    asked = Search(query=call.event.text, type="lesson", limit=_showing.MOST_SHOWN)
    lessons = await _showing.search(call, asked)
    await _showing.mark_shown(call, [lesson.id for lesson in lessons])
    lines = _showing.listed(call, call.in_language(*_HEADING), lessons)
    return Reaction(context=_showing.as_context(call, lines))
