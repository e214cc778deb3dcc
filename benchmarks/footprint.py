"""Start-up, a queue round trip, idle CPU, and the memory of the stack and of each agent."""

import tempfile
import time

import psutil
import uvloop

from benchmarks.measuring import (
    ENGINEERING,
    cpu_s,
    pss_mb,
    report,
    spread,
    stack_processes,
    texts,
    timed_ms,
)
from brain.bus.client import Bus
from brain.schemas.health import PING
from brain.schemas.tool import Nothing
from tests.harness import Brain, running_brain


def handshake_ms(opening):
    """With the stack down and nothing downloaded."""
    with tempfile.TemporaryDirectory() as folder:
        empty = {"BRAIN_CACHE": f"{folder}/cache", "HF_HOME": f"{folder}/hub"}
        brain = Brain(folder, **empty)
        try:
            return timed_ms(opening, brain)
        finally:
            brain.close()


def initialize(brain):
    brain.agent("p").request("tools/list")


def discover(brain):
    """The opening of revision 2026-07-28, which Claude Code and Codex use."""
    facts = {"protocolVersion": "2026-07-28", "clientCapabilities": {}}
    facts["clientInfo"] = {"name": "benchmark", "version": "1"}
    meta = {f"io.modelcontextprotocol/{key}": value for key, value in facts.items()}
    agent = brain.agent("p", greet=False)
    for method in ("server/discover", "tools/list"):
        agent.request(method, _meta=meta)


async def round_trips_ms(settings):
    bus, times = Bus(settings), []
    for _ in range(3000):
        started = time.perf_counter()
        await bus.ask(PING, Nothing())
        times.append(1000 * (time.perf_counter() - started))
    await bus.close()
    return times


def main():
    for opening in (initialize, discover):
        times = sorted(round(handshake_ms(opening)) for _ in range(5))
        report(f"{opening.__name__} and tool list", ms=times)
    with running_brain() as brain:
        report("queue round trip", **spread(uvloop.run(round_trips_ms(brain.settings))))
        time.sleep(5)
        before = cpu_s(stack_processes(brain))
        time.sleep(60)
        report("idle", percent_of_a_core=round((cpu_s(stack_processes(brain)) - before) / 0.6, 2))
        agent = brain.agent("p")
        for note in texts([ENGINEERING], "memories"):
            agent.remember(note)
        agent.until_embedded()
        for rerank in (False, True):
            for question in texts([ENGINEERING], "questions")[:60]:
                agent.found(question, rerank=rerank)
            at_once = pss_mb(stack_processes(brain))
            time.sleep(30)
            idle = pss_mb(stack_processes(brain))
            report("stack" + " after reranking" * rerank, pss_mb=at_once, idle_pss_mb=idle)
        report("one agent", pss_mb=pss_mb([psutil.Process(agent.process.pid)]))


if __name__ == "__main__":
    main()
