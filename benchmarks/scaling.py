"""One single-threaded embedding worker against two, each set-up draining the same backlog."""

import argparse
import json
import re
import signal
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager

from benchmarks.measuring import ENGINEERING, Filler, report
from brain.supervisor.programs import TUNING
from tests.harness import BRAIN, Brain, eventually
from tests.servers import as_processes, redis_of, sql


@contextmanager
def workers(brain, count):
    """Yields their processes and logs once each has loaded its model."""
    logs = [brain.folder / f"embedding-{number}.log" for number in range(count)]
    with ExitStack() as running:
        processes = []
        for log in logs:
            output = running.enter_context(log.open("wb"))
            worker = subprocess.Popen([*BRAIN, "worker", "embedding"], env=brain.env, stderr=output)
            processes.append(running.enter_context(worker))
            running.callback(worker.terminate)
            running.callback(worker.send_signal, signal.SIGCONT)
        eventually(lambda: all("Loaded " in log.read_text() for log in logs), 600)
        eventually(lambda: sql(brain, "SELECT FROM models WHERE state = 'serving'"))
        time.sleep(1)
        yield processes, logs


def drain(brain, count, memories):
    """Returns passages a second."""
    with workers(brain, count) as (processes, logs), redis_of(brain) as redis:
        for process in processes:
            process.send_signal(signal.SIGSTOP)
        Filler(brain, [ENGINEERING]).fill("backlog", memories, embedded=False)
        owed = {passage for (passage,) in sql(brain, "SELECT passage_id FROM backlog")}
        redis.rpush("brain:backlog-bell", *["1"] * count)
        started = time.monotonic()
        for process in processes:
            process.send_signal(signal.SIGCONT)
        # The logs are watched because a connection to Postgres would take CPU from the workers.
        eventually(lambda: {p for log in logs for p in embedded(log)} >= owed, 600, 0.1)
        seconds = time.monotonic() - started
    shares = [embedded(log) for log in logs]
    twice = sum(times > 1 for times in Counter(p for share in shares for p in share).values())
    assert sql(brain, "SELECT count(*) FROM vectors") == [(len(owed),)]
    figures = {"seconds": round(seconds, 1), "per_s": round(len(owed) / seconds, 1)}
    report("drain", workers=count, **figures, shares=[*map(len, shares)], embedded_twice=twice)
    assert not twice
    sql(brain, "TRUNCATE scopes, lexemes CASCADE")
    return len(owed) / seconds


def embedded(log):
    batches = re.findall(r"Embedded passages (\[.*\])", log.read_text())
    return [passage for batch in batches for passage in json.loads(batch)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=1500)
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    with as_processes() as servers, tempfile.TemporaryDirectory(prefix="brain-") as folder:
        single = {"BRAIN_EMBEDDING_THREADS": "1", "BRAIN_LOG_LEVEL": "debug"}
        brain = Brain(folder, **servers, **single, **TUNING)
        eventually(lambda: not brain.run("migrate", check=False).returncode)
        rates = [
            [drain(brain, count, options.memories) for count in (1, 2)]
            for _ in range(options.rounds)
        ]
    overall = sum(two for _, two in rates) / sum(one for one, _ in rates)
    report("speed-up", rounds=[round(two / one, 2) for one, two in rates], all=round(overall, 2))


if __name__ == "__main__":
    main()
