"""Finds the memories that contradict or repeat each other, a bounded number at a time.

Each memory is compared once with the few that are closest to it, so no call looks at all pairs.
A chore follows the writes, and `brain_review` does the newest itself. Only a decision's save waits.
"""

import asyncio
import random
import time
from collections.abc import Iterable, Sequence

from brain.core.keywords import query_terms
from brain.core.memory import GLOBAL, Memory
from brain.core.passages import opening
from brain.core.review import pairs
from brain.core.review.pairs import Sign
from brain.core.vectors import Vector, from_postgres, from_text, to_text
from brain.schemas.embedding import Embed, Embedded
from brain.settings.patience import stretched
from brain.store import memories, review, search
from brain.store.database import Connection, Database
from brain.workers.finder import Finder

_NEIGHBOURS = 6
_DECISIONS = 1000
"""A decision is also compared with this many of the latest, whatever their words."""
_JUST_SAVED = 8
"""So many of the latest decisions are embedded on the spot, if they have no vector yet."""
_CLOSEST, _MOST_DOUBTFUL = 20, 3
_BATCH = 50
_NEWEST = 20
_SERIES = 4
"""A note that differs from this many others only in a value is an entry in a log."""
_EMBED_WAIT_S = stretched(0.5)
_CHORE_S, _CALL_S, _CALL_WHEN_FAR_BEHIND_S = 1.0, 2.0, 0.1
_FAR_BEHIND = 1000


class _Meanings:
    """The vectors that one round of comparing has come by. Without a model it has none."""

    def __init__(self, scale: Embedded | None) -> None:
        self.scale = scale
        self.vectors: dict[str, Vector] = {}

    async def load(self, db: Connection, wanted: Iterable[Memory]) -> None:
        missing = [memory.id for memory in wanted if memory.id not in self.vectors]
        if not (self.scale and missing):
            return
        if found := await review.vectors(db, missing, self.scale.model_id):
            self.vectors.update(zip(found, from_postgres([*found.values()]), strict=True))

    def similarity(self, a: Memory, b: Memory) -> float | None:
        if not (self.scale and a.id in self.vectors and b.id in self.vectors):
            return None
        cosine = float(self.vectors[a.id] @ self.vectors[b.id])
        return (cosine - self.scale.floor) / (1 - self.scale.floor)


class Pairing:
    def __init__(self, database: Database, finder: Finder) -> None:
        self._database, self._finder = database, finder
        self._scale: Embedded | None = None

    async def compare_new(self) -> None:
        """The chore."""
        until = time.monotonic() + _CHORE_S
        async with self._database.connection() as db:
            scopes = await review.scopes_behind(db)
        for scope in random.sample(scopes, len(scopes)):  # So that a large one starves no other.
            await self._advance(scope, until)

    async def catch_up(self, project: str) -> int:
        """Compares what it can in a moment, the newest for certain. Gives how many are left."""
        left = 0
        for scope in (project, GLOBAL):
            async with self._database.connection() as db:
                behind = await review.count_uncompared(db, scope)
            if not behind:
                continue
            allowed = _CALL_S if behind < _FAR_BEHIND else _CALL_WHEN_FAR_BEHIND_S
            behind -= await self._advance(scope, time.monotonic() + allowed)
            async with self._database.connection() as db:
                newest = await review.newest_uncompared(db, scope, _NEWEST)
            if recent := [memory for memory in newest if pairs.comparable(memory)]:
                meanings = await self._embedded(recent)
                for memory in recent:
                    await self._compare(memory, meanings, recent)
            left += max(0, behind - len(newest))
        return left

    async def contradicted_by(self, project: str, decision_id: str) -> list[Memory]:
        """The decisions in force that one which has just been saved may contradict.

        The conflicts come first, and are queued. The closest of the doubtful cases follow.
        """
        async with self._database.connection() as db:
            decisions = await memories.decisions(db, project, _DECISIONS)
            decision = await memories.by_id(db, project, decision_id)
        others = [m for m in decisions if m.id != decision_id and pairs.comparable(m)]
        if not (decision and others and pairs.comparable(decision)):
            return []
        meanings = await self._embedded([decision, *others[:_JUST_SAVED]])
        found = await self._signs(decision, others, meanings)
        async with self._database.connection() as db:
            for other, sign in found:
                if other.project == decision.project:
                    await review.add_pair(db, decision.id, other.id, sign)
        signed = {other.id for other, _ in found}
        rest = [(m, meanings.similarity(decision, m)) for m in others if m.id not in signed]
        rest.sort(key=lambda pair: -(pair[1] or 0))
        doubtful = [m for m, close in rest[:_CLOSEST] if pairs.may_contradict(decision, m, close)]
        return [other for other, sign in found if sign != "same"] + doubtful[:_MOST_DOUBTFUL]

    async def compare_one(self, project: str, memory_id: str) -> None:
        """For a memory that has come into force after its turn."""
        async with self._database.connection() as db:
            memory = await memories.by_id(db, project, memory_id)
        if memory and pairs.comparable(memory):
            await self._compare(memory, await self._embedded([memory]))

    async def _advance(self, scope: str, until: float) -> int:
        """Goes on from the scope's mark, as far as its memories are embedded. Gives how far."""
        done = 0
        while time.monotonic() < until:
            async with self._database.connection() as db:
                batch = await review.next_to_compare(db, scope, _BATCH)
            if not batch or (meanings := await self._meanings()).scale is None:
                break
            for seq, memory in batch.items():
                if pairs.comparable(memory):
                    await self._compare(memory, meanings)
                done, reached = done + 1, seq
                if time.monotonic() > until:
                    break
            async with self._database.connection() as db:
                await review.move_mark(db, scope, reached)
        return done

    async def _compare(
        self, memory: Memory, meanings: _Meanings, beside: Sequence[Memory] = ()
    ) -> None:
        async with self._database.connection() as db:
            close = {m.id: m for m in (*await self._closest(db, memory, meanings), *beside)}
        others = [
            other
            for other in close.values()
            if other.id != memory.id and other.project == memory.project and pairs.comparable(other)
        ]
        if not (found := await self._signs(memory, others, meanings)):
            return
        values = [other.id for other, sign in found if sign == "value" and not other.topic]
        async with self._database.connection() as db:
            if len(values) >= _SERIES:
                await review.drop_series(db, [memory.id, *values])
                return
            for other, sign in found:
                await review.add_pair(db, memory.id, other.id, sign)

    async def _signs(
        self, memory: Memory, others: Sequence[Memory], meanings: _Meanings
    ) -> list[tuple[Memory, Sign]]:
        async with self._database.connection() as db:
            await meanings.load(db, others)

        def judge() -> list[tuple[Memory, Sign]]:
            signs = (pairs.sign_of(memory, o, meanings.similarity(memory, o)) for o in others)
            return [(other, sign) for other, sign in zip(others, signs, strict=True) if sign]

        return await asyncio.to_thread(judge)

    async def _closest(self, db: Connection, memory: Memory, meanings: _Meanings) -> list[Memory]:
        scope, terms = memory.project, query_terms(opening(memory.content))
        ids = [row[0] for row in await search.sharing_rare_terms(db, scope, terms, _NEIGHBOURS)]
        await meanings.load(db, [memory])
        if meanings.scale and memory.id in meanings.vectors:
            own = meanings.scale.model_copy(update={"vector": to_text(meanings.vectors[memory.id])})
            corpus = await search.corpus(db, scope, [], search.Filter())
            probe = await self._finder.probe(db, corpus, own)
            ids += await review.owners(db, await search.nearest(db, corpus, probe, _NEIGHBOURS))
        decisions = await memories.decisions(db, scope, _DECISIONS) if memory.topic else []
        return [*(await memories.by_ids(db, scope, ids)).values(), *decisions]

    async def _meanings(self) -> _Meanings:
        """Any of the serving model's replies gives its scale."""
        async with self._database.connection() as db:
            serving = await review.serving_model(db)
        if serving is not None and not (self._scale and self._scale.model_id == serving):
            reply = await self._finder.embed(Embed(text="scale"), _EMBED_WAIT_S)
            self._scale = reply if isinstance(reply, Embedded) else None
        return _Meanings(self._scale)

    async def _embedded(self, wanted: Sequence[Memory]) -> _Meanings:
        """With vectors for these, though the backlog may not have reached them."""
        meanings = await self._meanings()
        if meanings.scale is None:
            return meanings
        async with self._database.connection() as db:
            await meanings.load(db, wanted)
        asked = {
            m.id: self._finder.embed(Embed(text=opening(m.content), as_query=False), _EMBED_WAIT_S)
            for m in wanted
            if m.id not in meanings.vectors
        }
        for memory_id, answer in asked.items():
            reply = await answer
            if isinstance(reply, Embedded) and reply.model_id == meanings.scale.model_id:
                meanings.vectors[memory_id] = from_text(reply.vector)
        return meanings
