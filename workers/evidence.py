"""Gathers what a task is judged by: the team's record, and what the task resembles."""

import asyncio
from collections.abc import Callable, Sequence

import numpy as np

from brain.core.judgement import reading
from brain.core.judgement.outcome_text import headline
from brain.core.judgement.reading import Found
from brain.core.judgement.record import Record
from brain.core.judgement.resemblance import EXAMPLES, Resemblance, RiskByMeaning
from brain.core.judgement.sameness import Pair, Similarities
from brain.core.memory import Memory
from brain.core.passages import opening
from brain.core.task_findings import TASK
from brain.core.vectors import from_text
from brain.schemas.embedding import Embed, Embedded
from brain.schemas.tool import Call
from brain.store.search import Filter
from brain.workers.finder import Finder, Question

_EMBED_WAIT_S = 2.5
_FINDINGS = 3
_SEARCHES = (
    (Filter(type="lesson"), 8),
    (Filter(area="experience"), 8),
    (Filter(type="config"), 8),
    (Filter(), 15),
)
"""Lessons, capsules and decisions are each searched apart, or plain notes would crowd them out."""


class Evidence:
    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self._risk: tuple[int, RiskByMeaning] | None = None
        self._learning = asyncio.Lock()

    async def about(
        self, call: Call, task: str, tied: Sequence[Memory] = ()
    ) -> tuple[Record, Resemblance | None]:
        """`tied` are the notes on the files that the task will change."""
        embedded = await self._finder.embed(Embed(text=task), _EMBED_WAIT_S)
        vector = embedded if isinstance(embedded, Embedded) else None
        by_meaning = vector is not None
        searches = await asyncio.gather(
            *(self._find(call, task, only, limit, by_meaning) for only, limit in _SEARCHES)
        )
        found = [one for search in searches for one in search]
        record = await asyncio.to_thread(reading.read, task, found, tied, by_meaning=by_meaning)
        risk = await self._risk_by_meaning(vector) if vector else None
        return record, risk.resembles(from_text(vector.vector)) if risk and vector else None

    async def matches(
        self,
        call: Call,
        task: str,
        only: Filter,
        close: Callable[[float | None, float], bool],
        *,
        by_meaning: bool = True,
        limit: int = 3,
    ) -> list[Memory]:
        return [
            one.memory
            for one in await self._find(call, task, only, max(8, limit), by_meaning)
            if one.memory.content.partition("\n")[0] == headline(task)
            or close(one.similarity, one.words)
        ][:limit]

    async def findings(self, call: Call, task: str) -> list[Memory]:
        """What completed tasks like this one found. Those of failed ones are lessons."""
        only = Filter(type="task")
        question = Question(call.caller.project, task, call.at, _FINDINGS, only, in_context=False)
        found = (await self._finder.find(question.holding_for(call.caller))).matches
        return [m.memory for m in found if m.memory.source == TASK and not m.evidence.weak]

    async def similarities(self, pairs: Sequence[Pair]) -> Similarities:
        """Of each pair whose texts could be embedded."""
        asked = {
            text: self._finder.embed(Embed(text=opening(text), as_query=False), _EMBED_WAIT_S)
            for text in {text for pair in pairs for text in pair}
        }
        answers = {text: await answer for text, answer in asked.items()}
        measured = {}
        for pair in pairs:
            a, b = (answers[text] for text in pair)
            if isinstance(a, Embedded) and isinstance(b, Embedded) and a.model_id == b.model_id:
                cosine = float(from_text(a.vector) @ from_text(b.vector))
                measured[pair] = (cosine - a.floor) / (1 - a.floor)
        return measured

    async def _find(
        self, call: Call, task: str, only: Filter, limit: int, by_meaning: bool
    ) -> list[Found]:
        question = Question(
            call.caller.project, task, call.at, limit, only, by_meaning=by_meaning, in_context=False
        )
        return [
            Found(
                m.memory, m.evidence.similarity, sum(m.evidence.matches.values()), m.evidence.span
            )
            for m in (await self._finder.find(question.holding_for(call.caller))).matches
        ]

    async def _risk_by_meaning(self, like: Embedded) -> RiskByMeaning | None:
        """The examples are embedded once for each model."""
        async with self._learning:
            if self._risk is None or self._risk[0] != like.model_id:
                vectors = []
                for example in EXAMPLES:
                    embedded = await self._finder.embed(Embed(text=example), _EMBED_WAIT_S)
                    if not isinstance(embedded, Embedded) or embedded.model_id != like.model_id:
                        return None
                    vectors.append(from_text(embedded.vector))
                self._risk = like.model_id, RiskByMeaning(np.stack(vectors), like.floor)
            return self._risk[1]
