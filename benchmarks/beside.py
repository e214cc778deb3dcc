"""Search time and recall, in turns with checkouts of earlier releases."""

import argparse
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.measuring import ENGINEERING, read_set, report, spread
from benchmarks.quality import ask, means, store
from tests.harness import running_brain

_ROUNDS = 3
_RERANKED = 30


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="+", type=Path)
    earlier = parser.parse_args().checkouts
    settings = {"this": {}} | {p.name: {"PYTHONPATH": str(p.resolve() / "src")} for p in earlier}
    (collection,) = read_set(ENGINEERING)
    questions = collection["questions"]
    with ExitStack() as running:
        brains = {name: running.enter_context(running_brain(**s)) for name, s in settings.items()}
        agents = {name: brain.agent("p") for name, brain in brains.items()}
        ids = {name: store(agent, collection) for name, agent in agents.items()}

        def in_turns(label, asked, rerank):
            rows = [{n: ask(agents[n], q, ids[n], rerank) for n in agents} for q in asked]
            for name in agents:
                found = [row[name] for row in rows]
                report(f"{name}, {label}", **means(found), **spread([row["ms"] for row in found]))

        for turn in range(_ROUNDS):  # The number keeps a query out of the vector cache.
            in_turns("search", [q | {"text": f"{q['text']} {turn}"} for q in questions], False)
        for agent in agents.values():
            while agent.call("search", query="warm up", rerank=True).get("degraded"):
                time.sleep(1)
        in_turns("reranked", questions[:_RERANKED], True)


if __name__ == "__main__":
    main()
