"""Eight agents in four worktrees drain 500 dependent tasks, with kills and Redis wipes.

Usage: task_queue [TASKS [SEED]]. It exits with 1 if a promise was broken.
"""

import os
import random
import re
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from benchmarks.measuring import report, spread
from tests.harness import ToolError, eventually, running_brain
from tests.servers import redis_of, sql

_NAMES = [f"agent-{number}" for number in range(8)]
_WORKTREES = 4
_FAULTS = ["agent", "session", "agent", "wipe", "agent", "postgres", "agent", "redis", "watchdog"]
_LIMIT_S = 900
# Postgres records each change of status itself, so the check does not rest on brain's own word.
_AUDIT = [
    "CREATE TABLE audit (seq bigserial, id text, status text, owner text)",
    """CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$
       BEGIN INSERT INTO audit (id, status, owner) VALUES (new.id, new.status, new.owner);
       RETURN new; END $$""",
    """CREATE TRIGGER audit AFTER UPDATE ON tasks FOR EACH ROW
       WHEN (old.status <> new.status) EXECUTE FUNCTION audit()""",
]


@dataclass
class History:
    needs: dict = field(default_factory=dict)
    """Each task's dependencies."""
    changes: list = field(default_factory=list)
    """Each task and its new status, in the order of their commits."""
    finished: list = field(default_factory=list)
    """A task for each completion that an agent was told had succeeded."""
    sent: list = field(default_factory=list)
    """The addressee and the mark of each acknowledged message."""
    received: list = field(default_factory=list)
    claims_ms: list = field(default_factory=list)


def violations(history):
    """Each broken promise, with how often."""
    done, completions, early = set(), Counter(), 0
    for task, status in history.changes:
        early += status in ("in_progress", "completed") and not done >= set(history.needs[task])
        if status == "completed":
            done.add(task)
            completions[task] += 1
    acknowledged, received = Counter(history.finished), Counter(history.received)
    found = {
        "unfinished": len(history.needs.keys() - done),
        "finished twice": sum(max(completions[t], acknowledged[t]) > 1 for t in history.needs),
        "out of order": early,
        "messages lost": sum(not received[message] for message in history.sent),
        "messages doubled": sum(count > 1 for count in received.values()),
    }
    return {name: count for name, count in found.items() if count}


class Drainer:
    """One agent. When it is killed, another starts under the same name."""

    def __init__(self, brain, history, name, folder, seed):
        self._brain, self._history, self._name, self._folder = brain, history, name, folder
        self._chance, self._written = random.Random(f"{seed} {name}"), 0
        self._start()

    def _start(self):
        self.agent = self._brain.agent(name=self._name, cwd=self._folder, greet=False)
        self._greeted = False

    def call(self, tool, **arguments):
        """An empty reply stands for an error, after which the effect is unknown."""
        self._greeted = self._greeted or bool(self.agent.greet())
        with suppress(ToolError):
            reply = self.agent.call(tool, **arguments)
            marks = re.findall(r"#[\w.-]+#", " ".join(reply.get("notices", ())))
            self._history.received += [(self._name, mark) for mark in marks]
            return reply
        return {}

    def work(self, stop):
        while not stop.is_set():
            try:
                self._do_a_task()
                self._write()
            except ConnectionError:
                self._start()

    def _do_a_task(self):
        started = time.perf_counter()
        claim = self.call("task_update", claimNext=True, timeoutMs=30_000)
        if not claim.get("success"):
            return time.sleep(0.2)
        self._history.claims_ms.append(1000 * (time.perf_counter() - started))
        time.sleep(self._chance.uniform(0.2, 1.2))
        while not (reply := self.call("task_update", taskId=claim["taskId"], status="completed")):
            time.sleep(0.1)
        if reply["success"]:
            self._history.finished.append(claim["taskId"])
        return None

    def _write(self):
        self._written += 1
        mark = f"#{self._name}.{self._written}#"
        to = self._chance.choice([*_NAMES, "*"])
        if (reply := self.call("message", to=to, text=f"Note {mark}")).get("success"):
            self._history.sent += [(name, mark) for name in reply["to"] if name in _NAMES]

    def read_the_rest(self):
        if self.agent.process.poll() is not None:
            self._start()
        while "notices" in self.call("lock_list"):
            pass


def worktrees(folder):
    def git(*words):
        identity = ["-c", "user.name=brain", "-c", "user.email=brain@example.org"]
        subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True)

    git("init", "tree-0")
    git("-C", "tree-0", "commit", "--allow-empty", "-m", "Start")
    for number in range(1, _WORKTREES):
        git("-C", "tree-0", "worktree", "add", f"../tree-{number}")
    return [folder / f"tree-{number}" for number in range(_WORKTREES)]


def plan(lead, count, chance):
    needs = {}
    for number in range(count):
        recent = list(needs)[-40:]
        chosen = chance.sample(recent, min(len(recent), chance.randint(0, 3)))
        asked = {"title": f"Task {number}", "dependsOn": chosen, "priority": chance.random()}
        needs[lead.call("task_update", **asked)["taskId"]] = chosen
    return needs


def strike(brain, fault, drainers, chance):
    if fault == "agent":
        chance.choice(drainers).agent.process.kill()
    elif fault == "wipe":
        with redis_of(brain) as redis:
            redis.flushall()
    else:
        os.kill(victim := brain.pids()[fault], signal.SIGKILL)
        eventually(lambda: brain.pids()[fault] != victim)


def is_drained(lead):
    with suppress(ToolError):
        return not lead.call("task_status")["pendingCount"]
    return False


def main(count=500, seed=1):
    chance, history, stop, faults = random.Random(seed), History(), threading.Event(), Counter()
    with running_brain() as brain:
        trees = worktrees(brain.folder)
        lead = brain.agent(name="lead", cwd=trees[0])
        history.needs = plan(lead, count, chance)
        for statement in _AUDIT:
            sql(brain, statement)
        folders = [trees[at % _WORKTREES] for at in range(len(_NAMES))]
        drainers = [
            Drainer(brain, history, *pair, seed) for pair in zip(_NAMES, folders, strict=True)
        ]
        threads = [threading.Thread(target=one.work, args=[stop], daemon=True) for one in drainers]
        started = time.monotonic()
        for thread in threads:
            thread.start()
        while not is_drained(lead) and time.monotonic() - started < _LIMIT_S:
            time.sleep(chance.uniform(2, 4))
            faults[fault := _FAULTS[faults.total() % len(_FAULTS)]] += 1
            strike(brain, fault, drainers, chance)
        took_s = time.monotonic() - started
        stop.set()
        for thread in threads:
            thread.join()
        time.sleep(6)  # Mail that a killed agent held is free again by then.
        for drainer in drainers:
            drainer.read_the_rest()
        history.changes = sql(brain, "SELECT id, status FROM audit ORDER BY seq")
    taken_back = sum(status == "pending" for _, status in history.changes)
    report("drained", tasks=count, seconds=round(took_s), taken_back=taken_back, faults=faults)
    report("messages", acknowledged=len(history.sent), received=len(history.received))
    report("claimNext", **spread(history.claims_ms))
    report("violations", **(broken := violations(history)))
    return bool(broken)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
