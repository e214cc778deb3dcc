"""Names the files that nearly always change with those that an agent is editing."""

from collections.abc import Collection
from contextlib import suppress

from brain.core.quoting import name
from brain.gateway.events._hook_call import EDITED, NOTES_SHOWN, HookCall
from brain.schemas.errors import BrainError
from brain.schemas.history import COMPANIONS, MOST_ASKED, AskCompanions
from brain.settings.patience import stretched

_ASKED = f"{NOTES_SHOWN}companions\0"
_MOST_LINES = 3
_WAIT_S = stretched(0.3)
_HEADING = ("Files that nearly always change together:", "几乎总是一起修改的文件：")
_LINE = (
    "- {path} changed in {together} of the last {of} commits to {file}",
    "- {file} 最近的 {of} 次提交中，有 {together} 次也改了 {path}",
)


async def companions(call: HookCall, paths: list[str], marks: Collection[str]) -> list[str]:
    """At a file's first edit, and not of a file that the agent has edited too."""
    asked = [path for path in paths if _ASKED + path not in marks][:MOST_ASKED]
    if not asked or call.caller.only_notes:
        return []
    with suppress(BrainError):  # They are still owed at the next edit.
        reply = await call.bus.ask(
            COMPANIONS,
            AskCompanions(paths=asked),
            call.caller,
            timeout_s=_WAIT_S,
            needs_worker=True,
        )
        if await call.conversation.first_time([_ASKED + path for path in asked]):
            new = {one.path: one for one in reply.companions if EDITED + one.path not in marks}
            for one in [*new.values()][:_MOST_LINES]:
                facts = dict(one) | {"path": name(one.path), "file": name(one.file)}
                call.needs_file[call.in_language(*_LINE).format(**facts)] = one.path
    return [call.in_language(*_HEADING), *call.needs_file] if call.needs_file else []
