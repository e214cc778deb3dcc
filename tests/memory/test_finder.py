"""Searches whose timing has to be arranged, so they run in the test's process."""

import asyncio
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from brain.bus.client import Bus
from brain.core.memory import Memory
from brain.schemas.memory import Remembered
from brain.schemas.tool import Caller
from brain.store.database import Database
from brain.workers.duties import Services
from brain.workers.finder import Finder, Question
from brain.workers.session import related


@pytest.fixture
def as_a_worker(brain):
    async def run(work):
        settings = brain.settings
        services = Services(settings, Database(settings.postgres_address), Bus(settings))
        try:
            return await work(services)
        finally:
            services.database.close()
            await services.bus.close()

    return lambda work: asyncio.run(run(work))


def test_a_memory_that_is_corrected_during_a_search_is_left_out(agent, project, as_a_worker):
    old = agent.remember("The staging port is 8080.")
    other = agent.remember("The staging host is named ash.")

    class Overtaken(Finder):
        async def _rank(self, *given):
            agent.remember("It listens on 8443 now.", supersedes=old)
            return await super()._rank(*given)

    question = Question(project, "staging port", datetime.now(UTC))
    answer = as_a_worker(lambda services: Overtaken(services).find(question))
    found = [match.memory.id for match in answer.matches]
    assert other in found and old not in found


def test_a_bulk_load_is_told_that_related_was_not_looked_for(project, as_a_worker, monkeypatch):
    monkeypatch.setattr(related, "time", SimpleNamespace(monotonic=lambda: 0.0))  # No pause.
    caller = Caller(project=project, agent="script", session="one")
    known = {"project": project, "author": "script", "session": "one", "type": "conclusion"}
    memory = Memory(content="The port is 80.", created_at=datetime.now(UTC), **known)

    async def load(services):
        finder = related.RelatedFinder(services.database, Finder(services))
        await services.database.open()
        replies = [Remembered(success=True, id=memory.id) for _ in range(110)]
        for reply in replies:
            await finder.add_to(reply, caller, finder.start(caller, memory))
        return replies

    replies = as_a_worker(load)
    assert not replies[50].degraded
    assert all(reply.degraded and "brain_search" in reply.related_note for reply in replies[101:])
