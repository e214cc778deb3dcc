"""Answers the calls that someone is waiting for."""

import asyncio
import hashlib
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from brain.core.vectors import Vector, to_text
from brain.schemas.embedding import Embed, Embedded, Rerank, Reranked
from brain.schemas.tool import Call
from brain.workers.embedding.loaded_models import LoadedModels
from brain.workers.embedding.vector_cache import VectorCache

_CACHED = 2048
_BUSY_S = 0.3
_SHORT_BYTES = 200
"""A query up to this size gains less from a core than the keyword leg, which runs meanwhile."""


class Queries:
    def __init__(self, shelf: LoadedModels, threads: int) -> None:
        self._models = shelf
        # Threads keep the loop free to renew its holds. A rerank must delay no query.
        self._embedding, self._reranking = ThreadPoolExecutor(threads), ThreadPoolExecutor(1)
        self._cache = VectorCache(_CACHED)
        self._waiting = 0
        self.none_waiting = threading.Event()
        self.none_waiting.set()
        self._has_spare_core = (os.cpu_count() or 1) > threads
        self._busy_until = 0.0

    def note_busy_core(self) -> None:
        """Writes or the backlog are keeping a core busy, so a query should take one thread."""
        if not self._has_spare_core:
            self._busy_until = time.monotonic() + _BUSY_S

    async def embed(self, _: Call, request: Embed) -> Embedded:
        model, loaded = self._models.serving
        known = loaded.manifest
        prompt = known.query_prompt if request.as_query else known.document_prompt
        key = hashlib.sha256(f"{model.id}\0{prompt}\0{request.text}".encode()).digest()

        async def compute() -> str:
            # In a crowd each takes one thread: threads that share a text spin while they wait.
            runtime, texts = loaded.runtime, [request.text]
            alone = partial(runtime.run, texts, prompt)
            crowded = partial(runtime.run_in_bulk, texts, prompt, lambda: None)
            in_crowd = self._waiting or time.monotonic() < self._busy_until
            leaves_a_core = not self._has_spare_core and len(request.text.encode()) <= _SHORT_BYTES
            rows = await self._run(self._embedding, crowded if in_crowd or leaves_a_core else alone)
            return to_text(rows[0])

        vector = await self._cache.get(key, compute)
        return Embedded(model_id=model.id, floor=known.floor, vector=vector)

    async def rerank(self, _: Call, request: Rerank) -> Reranked:
        runtime = (await self._models.reranker()).runtime
        pairs = [(request.query, passage) for passage in request.passages]
        rows = await self._run(self._reranking, lambda: runtime.run(pairs))
        return Reranked(logits=rows[:, 0].tolist())

    async def _run(self, thread: ThreadPoolExecutor, work: Callable[[], Vector]) -> Vector:
        self._waiting += 1
        self.none_waiting.clear()
        try:
            return await asyncio.get_running_loop().run_in_executor(thread, work)
        finally:
            self._waiting -= 1
            if not self._waiting:
                self.none_waiting.set()
