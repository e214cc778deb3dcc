"""What happens between a search's keyword leg and its vector leg."""

import asyncio
from datetime import UTC, datetime

from brain.bus.client import Bus
from brain.store.database import Database
from brain.workers.duties import Services
from brain.workers.finder import Finder, Question


def test_a_memory_that_is_corrected_while_the_query_is_embedded_is_left_out(brain, agent):
    old = agent.remember("The staging port is 8080.")
    other = agent.remember("The staging host is named ash.")
    question = Question(agent.call("memory_stats")["project"], "staging port", datetime.now(UTC))

    class Overtaken(Finder):
        async def _rank(self, *given):
            agent.remember("It listens on 8443 now.", supersedes=old)
            return await super()._rank(*given)

    async def find():
        settings = brain.settings
        services = Services(settings, Database(settings.postgres_address), Bus(settings))
        try:
            return await Overtaken(services).find(question)
        finally:
            services.database.close()
            await services.bus.close()

    found = [match.memory.id for match in asyncio.run(find()).matches]
    assert other in found and old not in found
