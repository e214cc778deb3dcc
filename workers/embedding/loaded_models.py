"""Keeps loaded the models that the database says are in use."""

import asyncio
import logging
import threading
import time
from concurrent.futures import Future
from contextlib import suppress

from brain.bus import backlog_bell
from brain.bus.worker import BellWorker
from brain.models.loading import Loaded, load, release_memory
from brain.models.manifest import Recipe, Task
from brain.schemas.errors import BrainError, Misconfigured, Unavailable
from brain.schemas.health import FETCHING_MODEL, LOADING_MODEL
from brain.store import embeddings
from brain.store.embeddings import ModelInUse
from brain.workers.duties import Services

log = logging.getLogger(__name__)

_NAME = "follow_model_changes"
_RETRY_S = 30
_RERANKER_IDLE_S = 900


class LoadedModels:
    def __init__(self, services: Services) -> None:
        self._services, self._settings = services, services.settings
        self._loads: dict[tuple[str, Task], tuple[float, Future[Loaded]]] = {}
        self._chosen = False
        self._reranked_at = 0.0
        self.in_use: list[tuple[ModelInUse, Loaded]] = []
        """Those of the database's models that are loaded here, the serving one first."""

    @property
    def serving(self) -> tuple[ModelInUse, Loaded]:
        if not self.in_use or self.in_use[0][0].state != "serving":
            raise Unavailable("The embedding worker has no model loaded. Run `brain status`.")
        return self.in_use[0]

    async def reranker(self) -> Loaded:
        self._reranked_at = time.monotonic()
        return await asyncio.wrap_future(self._load(self._settings.rerank_model, "rerank"))

    def _load(self, name: str, task: Task = "embed") -> Future[Loaded]:
        """Starts loading unless that has been done. A failure is tried again after a while."""
        started, loading = self._loads.get((name, task), (0.0, None))
        if loading and not (_failure(loading) and time.monotonic() - started > _RETRY_S):
            return loading
        future: Future[Loaded] = Future()
        future.set_running_or_notify_cancel()  # So that no waiter's time-out cancels it.

        def work() -> None:
            try:
                future.set_result(load(Recipe.of(name, task, self._settings), self._settings))
            except BrainError as error:
                log.error("%s", error)
                future.set_exception(error)

        # A daemon, since a download must not keep the worker from stopping.
        threading.Thread(target=work, daemon=True).start()
        self._loads[name, task] = time.monotonic(), future
        return future

    async def keep_loaded(self, worker: BellWorker) -> None:
        report, name, failing = worker.report, self._settings.model, self._services.failing
        recipe, missing = Recipe.of(name, "embed", self._settings), False
        while True:
            before, configured = (report.activity, report.problem), self._load(name)
            if report.problem:
                was_missing, missing = missing, not recipe.prepared
                if was_missing and not missing:  # `brain up` has fetched it since.
                    if _failure(configured):
                        del self._loads[name, "embed"]
                    report.problem, configured = None, self._load(name)
            if not self._chosen and configured.done():
                report.problem = _failure(configured)
            try:
                await self._follow_database(configured)
                failing.succeeded(_NAME)
                if self._chosen:
                    report.problem = None
            except Misconfigured as error:
                failing.succeeded(_NAME)  # It is reported as the model's problem instead.
                report.problem = str(error)
            except Exception as error:  # noqa: BLE001
                failing.failed(_NAME, error)
            if self.in_use and self.in_use[0][0].state == "serving":
                report.activity = None
            elif not recipe.prepared:
                report.activity = FETCHING_MODEL
            else:
                report.activity = LOADING_MODEL
            report.settled = self._chosen
            if before != (report.activity, report.problem):
                with suppress(BrainError):
                    await worker.announce()
            steady = self._chosen and len(self._loads) == 1
            await asyncio.sleep(
                0.1 if report.activity and not report.problem else 6 if steady else 1
            )

    async def _follow_database(self, configured: Future[Loaded]) -> None:
        database = self._services.database
        if not self._chosen and configured.done() and not _failure(configured):
            async with database.transaction(600) as db:
                dimension = configured.result().manifest.dimension
                await embeddings.choose_model(db, self._settings.model, dimension)
            self._chosen = True
        async with database.connection() as db:
            models = await embeddings.models(db)
        loads = [self._load(model.name) for model in models]
        if len(models) == 2 and loads[1].done() and not _failure(loads[1]):
            async with database.transaction() as db:
                if await embeddings.promote(db, unfinished=bool(_failure(loads[0]))):
                    log.info("%s now serves", models[1].name)
                    models, loads = await embeddings.models(db), loads[1:]
        had = len(self.in_use)
        self.in_use = [
            (model, loading.result())
            for model, loading in zip(models, loads, strict=False)
            if loading.done() and not _failure(loading)
        ]
        self._unload_all_but({model.name for model in models})
        if len(self.in_use) > had:
            await backlog_bell.ring(self._services.bus.redis)
        if failure := next(filter(None, map(_failure, loads)), None):
            raise Misconfigured(failure)

    def _unload_all_but(self, names: set[str]) -> None:
        wanted = {(name, "embed") for name in {*names, self._settings.model}}
        if time.monotonic() - self._reranked_at < _RERANKER_IDLE_S:
            wanted.add((self._settings.rerank_model, "rerank"))
        for key in self._loads.keys() - wanted:
            del self._loads[key]
            release_memory()


def _failure(loading: Future[Loaded]) -> str | None:
    return str(error) if loading.done() and (error := loading.exception()) else None
