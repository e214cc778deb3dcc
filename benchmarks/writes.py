"""Acknowledged writes a second from one MCP client, and how soon they can be found by meaning."""

import sys
import time
from statistics import median

from benchmarks.measuring import ENGINEERING, cpu_reported, report, serving, spread, texts, timed_ms
from tests.harness import eventually, running_brain


def main():
    notes = texts(sys.argv[1:] or [ENGINEERING], "memories")
    with running_brain() as brain:
        agent = brain.agent("writes")
        agent.call("list")  # Its start is not what is measured.

        def write_and_find(text):
            stored = agent.remember(text)
            eventually(lambda: stored in agent.found(text, "semantic_recall"), pause=0.005)

        delays = [(time.sleep(0.2), timed_ms(write_and_find, text))[1] for text in notes[:30]]
        report(
            "write until found by meaning",
            p50_ms=round(median(delays)),
            longest_ms=round(max(delays)),
        )
        many = [f"{notes[n % len(notes)]} #{n}" for n in range(2000)]
        with cpu_reported("a write", serving(brain, agent), len(many)):
            times = [timed_ms(agent.remember, text) for text in many]
        report("writes", per_s=round(1000 * len(times) / sum(times)), **spread(times))

        pending, started = agent.call("memory_stats")["pendingEmbeddings"], time.perf_counter()
        agent.until_embedded(600)
        report("embedding", per_s=round(pending / (time.perf_counter() - started)))


if __name__ == "__main__":
    main()
