"""What a conversation has not yet been told about the files that it is editing."""

from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime

from brain.core import quoting
from brain.core.collision_text import Wording
from brain.gateway import collisions
from brain.gateway.events._companions import companions
from brain.gateway.events._denying import is_this_agent
from brain.gateway.events._hook_call import NOTES_SHOWN, HookCall
from brain.gateway.events._showing import listed, mark_shown
from brain.gateway.leases import targets_of
from brain.schemas.errors import BrainError
from brain.schemas.leases import FILE_NOTES, AboutPaths, FileNotes, HandOver
from brain.schemas.memory import Summary
from brain.settings.patience import stretched

# These all start with NOTES_SHOWN, which a compaction clears.
_MEMORY, _HAND_OVER, _WARNED, _PATH = (
    f"{NOTES_SHOWN}{kind}\0" for kind in ("memory", "hand-over", "warning", "path")
)
_MOST_HAND_OVERS = 3
_WAIT_S = stretched(0.5)
"""A hook gives up after 1.5 s, and git has had its share."""
_NOTES = ("The team's notes on this file:", "团队关于此文件的记录：")
_HAND_OVERS = ("Hand-over notes from its last holders:", "上一位持有者的交接说明：")


async def news(call: HookCall, paths: list[str]) -> list[str]:
    """Each thing is said once. Of hooks that run side by side, the first to mark it says it."""
    tied = await call.leases.notes_on(targets_of(call.caller, paths))
    marks, memories = await call.conversation.read(), []
    if tied.has_memories or call.caller.submodules or call.caller.former_names:
        with suppress(BrainError):  # They are still owed at the next edit.
            memories = await _memories(call, paths, marks)
    return [
        *await _warnings(call, paths, marks),
        *await _hand_overs(call, tied.hand_overs, marks),
        *listed(call, call.in_language(*_NOTES), memories),
        *await companions(call, paths, marks),
    ]


async def _memories(call: HookCall, paths: list[str], marks: Collection[str]) -> list[Summary]:
    async def ask(asked: AboutPaths) -> FileNotes:
        reply = await call.bus.ask(
            FILE_NOTES, asked, call.caller, timeout_s=_WAIT_S, needs_worker=True
        )
        call.refer(reply)
        return reply

    found = await ask(AboutPaths(paths=paths))
    notes, passed_over = found.notes, found.more
    if all(_PATH + path in marks for path in paths):
        # What was passed over at first stays so, but a later note is shown however low it ranks.
        ids = (*(note.id for note in notes), *found.more)
        new, passed_over = [id_ for id_ in ids if _MEMORY + id_ not in marks], []
        if set(new).intersection(found.more):
            notes = (await ask(AboutPaths(paths=paths, only=new))).notes
    ids = (*(note.id for note in notes), *passed_over)
    setting = [*(_MEMORY + id_ for id_ in ids), *(_PATH + path for path in paths)]
    first = await call.conversation.first_time([mark for mark in setting if mark not in marks])
    shown = [note for note in notes if _MEMORY + note.id in first]
    await mark_shown(call, [note.id for note in shown])
    return shown


async def _hand_overs(call: HookCall, notes: list[HandOver], marks: Collection[str]) -> list[str]:
    unseen = {
        # One note may have been left on several paths at once.
        mark: note
        for note in notes
        if (mark := f"{_HAND_OVER}{note.at} {note.author}") not in marks
        and not is_this_agent(call, note.author, note.session)
    }
    first = await call.conversation.first_time([*unseen][:_MOST_HAND_OVERS])
    lines = [_hand_over_line(unseen[mark]) for mark in first]
    return [call.in_language(*_HAND_OVERS), *lines] if lines else []


def _hand_over_line(note: HandOver) -> str:
    at = datetime.fromtimestamp(note.at // 1000, UTC)
    return f"- {quoting.attributed(note.content, note.author, at, quoting.name(note.file))}"


async def _warnings(call: HookCall, paths: list[str], marks: Collection[str]) -> list[str]:
    redis, caller = call.bus.redis, call.caller
    found = [
        *collisions.seen_by(caller),
        *await collisions.reported_by_clones(redis, caller, paths),
    ]
    now = {
        f"{_WARNED}{f.collision.file}\0{f.collision.worktree} {f.collision.branch}\0": f
        for f in found
    }
    # Once a change has gone, the next one there is news again.
    of_these_paths = tuple(f"{_WARNED}{path}\0" for path in paths)
    if over := [mark for mark in marks if mark.startswith(of_these_paths) and mark not in now]:
        await call.conversation.unmark(*over)
    unsaid = [mark for mark in now if mark not in marks][: collisions.MOST_WARNINGS]
    first = [now[mark] for mark in await call.conversation.first_time(unsaid)]
    lines = [f"- {line}" for line in await collisions.warnings(redis, caller, first)]
    return [Wording(caller.language).heading, *lines] if lines else []
