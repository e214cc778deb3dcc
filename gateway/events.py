"""What hooks do: each event of a host becomes leases checked, memories shown or state saved."""

from collections.abc import Sequence
from contextlib import suppress

from brain.bus import presence
from brain.bus.client import Bus, new_call
from brain.bus.conversations import Conversation
from brain.bus.leases import Denied, Holder
from brain.core import quoting
from brain.core.lease_text import describe
from brain.core.passages import excerpt
from brain.core.recognition import gateways_of
from brain.gateway.leases import LockTools, targets_of
from brain.schemas.continuity import (
    END_SESSION,
    INJECT,
    SAVE_SNAPSHOT,
    EndSession,
    Inject,
    SaveSnapshot,
)
from brain.schemas.errors import BrainError
from brain.schemas.leases import Lease
from brain.schemas.memory import Summary
from brain.schemas.paths import FILE
from brain.schemas.search import SEARCH, Search
from brain.schemas.team import Event, Reaction
from brain.schemas.tool import Caller
from brain.settings.model import Settings

_WAIT_S = 1.2
_STRONG_SCORE = 0.5
_SHOWN = 3
_CHECKPOINT_AT = 0.8
_WORDS = {
    "related": ("Memories that may bear on this:", "可能相关的记忆："),
    "lessons": ("Lessons about similar errors:", "类似错误的教训："),
    "file": ("The team's notes on this file:", "团队关于此文件的记录："),
    "review": (
        "{} turns have passed, so a review is due: decisions, lessons and outcomes that are not in "
        "brain yet would be lost with this conversation.",
        "已经过 {} 轮对话，该复盘了：尚未存入 brain 的决策、教训和结果会随本次对话丢失。",
    ),
    "full": (
        "The context is {:.0%} full, and a checkpoint was saved. brain_save_snapshot can add the "
        "current tasks and to-dos to it.",
        "上下文已用 {:.0%}，已保存检查点。可用 brain_save_snapshot 补充当前任务和待办。",
    ),
}


class Events:
    def __init__(self, bus: Bus, locks: LockTools, settings: Settings) -> None:
        self.bus, self.locks = bus, locks
        self.review_every = settings.limits.conversation_review_threshold

    async def react(self, caller: Caller, event: Event) -> Reaction:
        # Edits and commits name files, also where none is there: `Makefile` is no folder.
        caller = caller.model_copy(update={"seen": dict.fromkeys(event.paths, FILE) | caller.seen})
        team = await presence.team(self.bus.redis)
        own = gateways_of(event, caller, team)
        if own:
            caller = caller.as_teammate(own[0].name, own[0].session)
        sessions = {caller.session, *(teammate.session for teammate in own)}
        await self.bus.redis.pipeline(*(presence.touching(s, collects=False) for s in sessions))
        turn = _Turn(self, caller, event, sessions)
        turn.live = {teammate.session for teammate in team}
        reaction: Reaction = await getattr(turn, event.kind)()
        return reaction


class _Turn:
    """One event of one agent. There is a method for each kind."""

    def __init__(self, events: Events, caller: Caller, event: Event, sessions: set[str]) -> None:
        self._bus, self._locks, self._review_every = events.bus, events.locks, events.review_every
        self._caller, self._event, self._sessions = caller, event, sessions
        name = f"{caller.token or ''}:{caller.project}:{event.host_session}"
        self._conversation = Conversation(events.bus.redis, name)
        self.live: set[str] = set()

    async def start(self) -> Reaction:
        # Compaction has dropped them.
        await self._conversation.unmark("shown:", "file:", "noted:", "full")
        return Reaction(context=await self._inject())

    async def prompt(self) -> Reaction:
        text, share = (
            quoting.without_our_blocks(self._event.text).strip(),
            self._event.context_share,
        )
        turns = await self._conversation.count_turn(excerpt(text, 300))
        reaction, lines = Reaction(), []
        with suppress(BrainError):
            if self._event.missed_start:
                reaction.context = await self._inject(text or None)
            elif text:
                lines += await self._recalled("related", Search(query=text, limit=6))
        if turns % self._review_every == 0:
            reaction.review_due = True
            lines.append(self._say("review").format(turns))
        if share >= _CHECKPOINT_AT and await self._conversation.first_time(["full"]):
            await self._save(checkpoint=f"The context was {share:.0%} full. {await self._recap()}")
            lines.append(self._say("full").format(share))
        reaction.context = "\n".join(filter(None, [reaction.context, self._wrap(lines)])) or None
        return reaction

    async def edit(self) -> Reaction:
        caller, paths = self._caller, self._event.paths
        targets, leases = targets_of(caller, paths), self._locks.of(caller)
        found = await leases.find(targets) if targets else []
        if others := [lease for lease in found if not self._is_mine(lease)]:
            return _denial(others)
        unheld = [t for t in targets if not any(lease.file == t.file for lease in found)]
        if self._event.auto_lease and caller.may_write and unheld:
            holder = Holder(found[0].locked_by if found else caller.holder_name(), caller.session)
            outcome = await leases.acquire(unheld, holder, reason="editing")
            if isinstance(outcome, Denied) and outcome.lease and not self._is_mine(outcome.lease):
                return _denial([outcome.lease])
        if self._event.config_changes:
            await self._save(buffer="\n".join(self._event.config_changes))
        return Reaction(context=self._wrap(self._lines("file", await self._new_notes(paths[:100]))))

    async def commit(self) -> Reaction:
        targets = targets_of(self._caller, self._event.paths)
        found = await self._locks.of(self._caller).find(targets) if targets else []
        others = [lease for lease in found if not self._is_mine(lease)]
        return _denial(others) if others else Reaction()

    async def failure(self) -> Reaction:
        if not self._event.text.strip():
            return Reaction()
        asked = Search(query=self._event.text, type="lesson", limit=_SHOWN)
        return Reaction(context=self._wrap(await self._recalled("lessons", asked, again=True)))

    async def compact(self) -> Reaction:
        await self._save(buffer=f"The context was compacted. {await self._recap()}".strip())
        return Reaction()

    async def end(self) -> Reaction:
        for session in self._sessions:
            await self._locks.of(self._caller).leave(session, fixed_too=True)
        recap = await self._recap()
        await self._conversation.end()
        await self._save(buffer=recap and f"The session ended. {recap}")
        with suppress(BrainError):
            ending = EndSession(keeps_tasks=True)
            await self._bus.ask(END_SESSION, ending, self._caller, timeout_s=0.5)
        return Reaction()

    def _is_mine(self, lease: Lease) -> bool:
        if lease.session in self._sessions:
            return True
        # By name alone, unless this agent's own gateway is known and another live one holds it.
        contested = lease.session in self.live and self._sessions & self.live
        return lease.locked_by == self._caller.holder_name() and not contested

    async def _new_notes(self, paths: list[str]) -> list[Summary]:
        """Records the files as edited. Notes that cannot be had now are shown at the next edit."""
        marks = [f"{kind}:{path}" for kind in ("file", "noted") for path in paths]
        fresh = [m for m in await self._conversation.first_time(marks) if m.startswith("noted:")]
        try:
            return await self._locks.notes(self._caller, [m[6:] for m in fresh]) if fresh else []
        except BrainError:
            await self._conversation.unmark(*fresh)
            raise

    async def _inject(self, task: str | None = None) -> str:
        reply = await self._bus.ask(INJECT, Inject(task=task), self._caller, timeout_s=_WAIT_S)
        await self._conversation.first_time([f"shown:{m}" for m in reply.meta.memory_ids])
        return reply.injection

    async def _recalled(self, heading: str, asked: Search, *, again: bool = False) -> list[str]:
        hits = (await self._bus.ask(SEARCH, asked, self._caller, timeout_s=_WAIT_S)).results
        strong = [hit for hit in hits if not hit.weak and (again or hit.score >= _STRONG_SCORE)]
        known = {} if again else await self._conversation.read()
        shown = [hit for hit in strong if f"shown:{hit.id}" not in known][:_SHOWN]
        await self._conversation.first_time([f"shown:{hit.id}" for hit in shown])
        return self._lines(heading, shown)

    def _lines(self, heading: str, memories: Sequence[Summary]) -> list[str]:
        lines = []
        for m in memories:
            hashes, seen = m.file_hashes or {}, self._caller.seen
            stale = ["stale"] * any(
                seen[path] != was for path, was in hashes.items() if path in seen
            )
            facts = (m.type, quoting.name(m.id), *stale)
            lines.append(
                f"- {quoting.attributed(m.content, m.author, m.created_at, *facts, limit=400)}"
            )
        return [self._say(heading), *lines] if lines else []

    def _say(self, what: str) -> str:
        return _WORDS[what][self._caller.language == "zh"]

    def _wrap(self, lines: list[str]) -> str | None:
        return quoting.wrap(lines, self._caller.language) if lines else None

    async def _recap(self) -> str:
        known = await self._conversation.read()
        edited = [mark[5:] for mark in known if mark.startswith("file:")][:15]
        request = f"Last request: {known['prompt']}" if known.get("prompt") else ""
        return " ".join(filter(None, [f"Edited: {', '.join(edited)}." * bool(edited), request]))

    async def _save(self, **parts: str) -> None:
        """Waits briefly. If the session worker is slow, the snapshot still lands."""
        if self._caller.may_write:
            call = new_call(SaveSnapshot.model_validate(parts), self._caller)
            try:
                await self._bus.send(SAVE_SNAPSHOT, call, 0.5)
            except BrainError:
                await self._bus.enqueue(SAVE_SNAPSHOT, call, 0)


def _denial(leases: Sequence[Lease]) -> Reaction:
    held = ". ".join(map(describe, leases[:5]))
    return Reaction(deny=f"{held}. brain_lock_acquire with waitMs waits for it to be free.")
