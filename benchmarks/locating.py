"""Are the files that an issue's fix changed among the first that `history` gives for its text?

Each line of SET is {"name": "owner/name", "questions": [{"base", "text", "files"}]}, oldest first.
CLONES has each repository's git folder as OWNER+NAME/repo. An issue is asked at its base commit,
in a checkout from which nothing later can be reached, as the first call of a new `brain mcp`.
"""

import argparse
import json
import math
import statistics
import subprocess
import time
from pathlib import Path

from benchmarks.measuring import report
from tests.harness import running_brain

_EMBEDDING_S = 3600


def git(folder, *words):
    subprocess.run(["git", "-C", folder, *words], check=True)


def empty_checkout(folder, clone):
    """It borrows the clone's objects, and none of its branches."""
    git(folder.parent, "init", "-q", "-b", "main", folder.name)
    (folder / ".git/objects/info/alternates").write_text(f"{clone.resolve()}/objects\n")
    return folder


def ask(brain, checkout, issue, waits):
    """The place of the last of its files, and the call's time."""
    git(checkout, "reset", "-q", "--hard", issue["base"])
    brain.run("learn", "git", cwd=checkout)
    agent = brain.agent(cwd=checkout)
    if waits:
        agent.until_embedded(_EMBEDDING_S)
    started = time.perf_counter()
    found = [file["path"] for file in agent.call("history", query=issue["text"])["files"]]
    time_ms = 1000 * (time.perf_counter() - started)
    brain.dismiss_agents()
    places = (found.index(path) + 1 if path in found else math.inf for path in issue["files"])
    return max(places), time_ms


def figures(answers):
    places, times_ms = zip(*answers, strict=True)
    shares = {f"acc@{k}": round(statistics.fmean(p <= k for p in places), 3) for k in (1, 3, 5)}
    return {"issues": len(places), **shares, "p50_ms": round(statistics.median(times_ms))}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--no-wait", action="store_true", help="ask before commits have vectors")
    given, everything = parser.parse_args(), []
    for repository in map(json.loads, given.set.read_text(encoding="utf-8").splitlines()):
        name = repository["name"].replace("/", "+")
        with running_brain() as brain:
            checkout = empty_checkout(brain.folder / name, given.clones / name / "repo")
            answers = [ask(brain, checkout, q, not given.no_wait) for q in repository["questions"]]
        report(repository["name"], **figures(answers))
        everything += answers
    report("all", **figures(everything))


if __name__ == "__main__":
    main()
