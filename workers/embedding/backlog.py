"""Embeds what Postgres says is owed a vector: memories' passages, and then episodes."""

import asyncio
import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from typing import Protocol

import numpy as np

from brain.bus import backlog_bell
from brain.core.vectors import to_postgres
from brain.models.loading import Loaded
from brain.schemas.errors import BrainError
from brain.settings.logs import log_failure
from brain.store import embeddings, episode_vectors
from brain.store.database import Connection
from brain.workers.duties import Services
from brain.workers.embedding.loaded_models import LoadedModels

log = logging.getLogger(__name__)

_NAME = "embed_backlog"
_BATCH = 16
_BATCH_AMID_WRITES = 2
_CORES_FOR_WRITES = 2
_LONGEST_WAIT_S = 1
_LONGEST_YIELD_S = 0.1
"""A steady stream of queries slows the backlog down but does not stop it."""


class _Owed(Protocol):
    async def take(self, db: Connection, model_id: int, limit: int) -> dict[int, str]: ...

    async def hold(self, db: Connection, model_id: int, ids: Sequence[int]) -> None: ...

    async def save(self, db: Connection, model_id: int, vectors: Mapping[int, bytes]) -> None: ...


_IN_ORDER: tuple[_Owed, ...] = (embeddings, episode_vectors)


class Backlog:
    def __init__(
        self,
        services: Services,
        shelf: LoadedModels,
        no_query: threading.Event,
        on_busy_core: Callable[[], None] = lambda: None,
    ) -> None:
        self._database, self._redis, self._models = services.database, services.bus.redis, shelf
        self._failing = services.failing
        self._on_busy_core = on_busy_core
        self._lanes = services.settings.embedding_threads
        self._beside_postgres = services.settings.database_url is None
        self._threads = ThreadPoolExecutor(self._lanes, initializer=_step_back)
        self._yield_to_queries = partial(no_query.wait, _LONGEST_YIELD_S)

    async def drain(self) -> None:
        await asyncio.gather(*(self._lane(lane) for lane in range(self._lanes)))

    async def _lane(self, number: int) -> None:
        while True:
            try:
                amid_writes = await self._yield_to_writes(number)
                worked = await self._work(_BATCH_AMID_WRITES if amid_writes else _BATCH)
                self._failing.succeeded(_NAME)
                if not worked:
                    await backlog_bell.wait(self._redis, 30)
            except Exception as error:  # noqa: BLE001
                self._failing.failed(_NAME, error)
                await asyncio.sleep(0.5 if isinstance(error, BrainError) else 0.1)

    async def _yield_to_writes(self, lane: int) -> bool:
        """True if they are still arriving: the first lane then goes on, a little at a time.

        A low priority is not enough: each Postgres backend is scheduled as its own group.
        """
        if not self._beside_postgres or lane >= _CORES_FOR_WRITES:
            return False
        since = time.monotonic()
        while await backlog_bell.writers_busy(self._redis):
            self._on_busy_core()
            if lane == 0 and time.monotonic() - since > _LONGEST_WAIT_S:
                return True
            await asyncio.sleep(0.1)
        return False

    async def _work(self, batch: int) -> bool:
        for owed, (model, loaded) in product(_IN_ORDER, self._models.in_use):
            async with self._database.connection() as db:
                texts = await owed.take(db, model.id, batch)
            if not texts:
                continue
            if len(texts) == _BATCH:
                await backlog_bell.ring(self._redis)  # There is enough for another lane or worker.
            vectors = await self._embed(owed, model.id, loaded, texts)
            async with self._database.connection(30) as db:
                await owed.save(db, model.id, vectors)
            log.debug("Embedded passages %s", list(vectors))
            return True
        return False

    async def _embed(
        self, owed: _Owed, model_id: int, loaded: Loaded, texts: dict[int, str]
    ) -> dict[int, bytes]:
        loop = asyncio.get_running_loop()
        work = loop.run_in_executor(self._threads, self._embed_all_it_can, loaded, texts)
        while not (await asyncio.wait([work], timeout=1))[0]:
            async with self._database.connection() as db:
                await owed.hold(db, model_id, list(texts))
        return work.result()

    def _embed_all_it_can(self, loaded: Loaded, texts: dict[int, str]) -> dict[int, bytes]:
        """A text that fails is left out. It comes due again, and in the end is set aside."""

        def before_each_step() -> None:
            if len(texts) == _BATCH:
                self._on_busy_core()
            self._yield_to_queries()

        try:
            rows = loaded.runtime.run_in_bulk(
                list(texts.values()), loaded.manifest.document_prompt, before_each_step
            )
        except Exception as error:  # noqa: BLE001
            if len(texts) == 1:
                log_failure(f"Embedding passage {next(iter(texts))}", error)
                return {}
            singly = (self._embed_all_it_can(loaded, {key: text}) for key, text in texts.items())
            return {key: vector for found in singly for key, vector in found.items()}
        pairs = zip(texts, rows, strict=True)
        return {key: to_postgres(row) for key, row in pairs if np.isfinite(row).all()}


def _step_back() -> None:
    """Let every other process go first. Only Linux gives a thread a priority of its own."""
    if sys.platform == "linux":
        os.nice(10)
