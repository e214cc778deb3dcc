"""Search latency at 10,000 and 100,000 memories, and while 10,000 more are being embedded."""

import argparse
import random

from benchmarks.measuring import (
    ENGINEERING,
    Filler,
    cpu_reported,
    pss_mb,
    report,
    serving,
    spread,
    stack_processes,
    texts,
    timed_ms,
)
from tests.harness import eventually, running_brain
from tests.servers import sql


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=[ENGINEERING], help="where the texts come from")
    parser.add_argument("--large", type=int, default=100_000)
    options = parser.parse_args()
    questions = texts(options.sets, "questions")
    chance = random.Random(1)
    asked = iter(range(10**6))

    def search(agent):
        # The number keeps every query out of the vector cache.
        return timed_ms(agent.found, f"{chance.choice(questions)} {next(asked)}")

    with running_brain() as brain:
        filler = Filler(brain, options.sets)
        with brain.paused("watchdog"):  # One index build at the end is quicker.
            filler.fill("small", 10_000)
            filler.fill("large", options.large)
        eventually(lambda: sql(brain, "SELECT * FROM vector_indexes"), 1800, 1)
        sql(brain, "VACUUM ANALYZE")
        small, large = brain.agent("small"), brain.agent("large")
        # In turns, so that a change in the machine's speed touches both alike.
        pairs = [(search(small), search(large)) for _ in range(330)][30:]
        report("10,000 memories", **spread([pair[0] for pair in pairs]))
        report(f"{options.large:,} memories", **spread([pair[1] for pair in pairs]))
        with cpu_reported("a search of the larger", serving(brain, large), 200):
            for _ in range(200):
                search(large)
        report("stack", pss_mb=pss_mb(stack_processes(brain)))
        report("database", bytes=sql(brain, "SELECT pg_database_size(current_database())")[0][0])
        idle = [search(small) for _ in range(200)]
        filler.fill("small", 10_000, embedded=False)
        busy = [search(small) for _ in range(200)]
        pending = small.call("memory_stats")["pendingEmbeddings"]
        report("idle", **spread(idle))
        report("while embedding", **spread(busy), still_pending=pending)


if __name__ == "__main__":
    main()
