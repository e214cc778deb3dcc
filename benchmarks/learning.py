"""How soon commits and turns are found by keyword, at what memory, and at what cost to others."""

import argparse
import itertools
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil

from benchmarks.generated_histories import LAST_WORD, write_repository, write_transcripts
from benchmarks.measuring import (
    ENGINEERING,
    Filler,
    cpu_s,
    pss_mb,
    report,
    spread,
    stack_processes,
    texts,
    timed_ms,
)
from tests.harness import running_brain

_PROJECT = "learning"
_MEMORIES = 1000
_QUIET_SEARCHES = 200
_THINKING_S = 0.05


class Searcher:
    """Another agent, which asks what no cache holds."""

    def __init__(self, agent):
        self._agent, self._asked = agent, itertools.count()
        self._questions = itertools.cycle(texts([ENGINEERING], "questions"))

    def search_ms(self):
        time.sleep(_THINKING_S)
        return timed_ms(self._agent.found, f"{next(self._questions)} {next(self._asked)}")


def peak_mb(brain, learning):
    """Of the stack, the command and its git processes together."""
    peak, ours = 0, psutil.Process()
    others = {agent.process.pid for agent in brain.agents}
    while not learning.done():
        with suppress(psutil.Error):  # One of them has just ended.
            commands = [child for child in ours.children(True) if child.pid not in others]
            peak = max(peak, pss_mb({*stack_processes(brain), *commands}))
        time.sleep(1)
    return peak


def measure(brain, source, checkout, **env):
    def learn():
        started = time.perf_counter()
        done = brain.run("learn", source, "--json", cwd=checkout, BRAIN_PROJECT=_PROJECT, **env)
        return json.loads(done.stdout), time.perf_counter() - started

    Filler(brain, [ENGINEERING]).fill(_PROJECT, _MEMORIES)
    agent = brain.agent(_PROJECT)
    agent.remember("The model takes its working memory when it first embeds a stored text.")
    agent.until_embedded()
    searcher, meanwhile = Searcher(agent), []
    quiet = spread([searcher.search_ms() for _ in range(20 + _QUIET_SEARCHES)][20:])
    idle_mb, used = pss_mb(stack_processes(brain)), cpu_s(stack_processes(brain))
    with ThreadPoolExecutor(2) as threads:
        learning = threads.submit(learn)
        peak = threads.submit(peak_mb, brain, learning)
        while not learning.done() or len(meanwhile) < 2:
            meanwhile.append(searcher.search_ms())
    (learned, seconds), busy = learning.result(), spread(meanwhile)
    used = cpu_s(stack_processes(brain)) - used
    assert any(LAST_WORD in e["text"] for e in agent.call("history", query=LAST_WORD)["events"])
    again, repeat_s = learn()
    assert not (again["added"] or again["updated"] or learned["unreadable"]), (learned, again)
    return {
        **{"episodes": learned["added"], "searchable_s": round(seconds, 1)},
        **{"stack_cpu_s": round(used, 1), "extra_mb": peak.result() - idle_mb},
        **{"repeat_s": round(repeat_s, 2), "quiet_p95_ms": quiet["p95_ms"]},
        **{"busy_p95_ms": busy["p95_ms"], "slowdown": round(busy["p95_ms"] / quiet["p95_ms"], 1)},
    }


def commits(brain, count):
    write_repository(brain.folder / "app", count)
    return measure(brain, "git", brain.folder / "app")


def megabytes(brain, size):
    checkout, claude, codex = (brain.folder.resolve() / n for n in ("app", "claude", "codex"))
    write_repository(checkout, 10)
    write_transcripts(claude, codex, checkout, size)
    return measure(brain, "sessions", checkout, CLAUDE_CONFIG_DIR=claude, CODEX_HOME=codex)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commits", type=int, nargs="*", default=[2000, 20_000])
    parser.add_argument("--megabytes", type=int, nargs="*", default=[50, 500])
    given = vars(parser.parse_args())
    for source in (commits, megabytes):
        unit, times = source.__name__, []
        for size in (sizes := given[unit]):
            with running_brain() as brain:
                figures = source(brain, size)
            report("learn", **{unit: size}, **figures)
            times.append(figures["searchable_s"])
        if len(sizes) > 1:
            growth = {unit: sizes[-1] / sizes[0], "time": round(times[-1] / times[0], 1)}
            report("growth", **growth)


if __name__ == "__main__":
    main()
