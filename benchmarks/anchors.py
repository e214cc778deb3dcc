"""Search and hooks with anchored memories in a large repository, beside an earlier release."""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from benchmarks.measuring import ENGINEERING, report, spread, texts, timed_ms
from tests.harness import running_brain
from tests.repositories import git

FUNCTIONS = 60
"""In each file that a memory is about, which makes about 360 lines."""


def path_of(number):
    return f"src/p{number % 50}/m{number % 1000}/f{number}.py"


def code(number):
    return "".join(
        f"def step_{number}_{n}(order, limit=3):\n    total = sum(order.prices[:limit])\n"
        f"    if total > {n}:\n        return round(total * {number}, 2)\n    return None\n\n"
        for n in range(FUNCTIONS)
    )


def build(root, files, memories):
    git(root, "init", "-b", "main")
    git(root, "config", "gc.auto", "0")
    stream = ["commit refs/heads/main\ncommitter test <test@example.com> 0 +0000\ndata 0\n"]
    for number in range(files):
        text = code(number) if number < memories else f"VALUE = {number}\n"
        stream.append(f"M 644 inline {path_of(number)}\ndata {len(text)}\n{text}\n")
    subprocess.run(
        ["git", "fast-import", "--quiet"], input="".join(stream), cwd=root, text=True, check=True
    )
    git(root, "reset", "--hard")


class Scene:
    """The repository, as each stage leaves it."""

    def __init__(self, root, memories):
        self.root, self.paths = root, [path_of(number) for number in range(memories)]

    def change(self, every):
        """In half of these files the edit is in the function that the memory names."""
        for at, path in enumerate(self.paths[::every]):
            edited = f"total > {at % 2}:"
            file = self.root / path
            file.write_text(file.read_text().replace(edited, f"{every} + {edited}", 1))

    def rename(self, every, *, commit):
        for at in range(0, len(self.paths), every):
            old, self.paths[at] = self.paths[at], self.paths[at].replace(".py", "_r.py")
            (self.root / old).rename(self.root / self.paths[at])
        if commit:
            self.commit()

    def commit(self):
        git(self.root, "add", "-A")
        git(self.root, "commit", "-m", "Work")


def measure(stage, brain, agents, scene, ask, runs):
    times = {name: [] for name in agents}
    for _ in range(runs * 5):
        query = ask()
        for name, agent in agents.items():  # In turns, so that both meet the same machine.
            times[name].append(timed_ms(agent.found, query))
    medians = {name: statistics.median(each) for name, each in times.items()}
    beside = {}
    if "release" in medians:
        beside["release_p50_ms"] = round(medians["release"], 1)
        beside["ratio"] = round(medians["now"] / medians["release"], 2)
    report(f"{stage}: search", **spread(times["now"]), **beside)

    def hook(session, name, **fields):
        event = {"hook_event_name": name, "session_id": session, "cwd": str(scene.root), **fields}
        done = brain.run("hook", "claude-code", stdin=json.dumps(event))
        assert not done.stderr, done.stderr
        assert name != "PreToolUse" or "step_" in done.stdout, done.stdout

    times = {"start": [], "prompt": [], "edit": []}
    for run, path in enumerate(random.Random(stage).sample(scene.paths, runs)):
        session, edit = f"{stage} {run}", {"file_path": str(scene.root / path)}
        times["start"].append(timed_ms(hook, session, "SessionStart", source="startup"))
        times["prompt"].append(timed_ms(hook, session, "UserPromptSubmit", prompt=ask()))
        times["edit"].append(
            timed_ms(hook, session, "PreToolUse", tool_name="Edit", tool_input=edit)
        )
    for name, each in times.items():
        report(f"{stage}: {name} hook", p50_ms=spread(each)["p50_ms"], most_ms=round(max(each), 1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", nargs="?", type=Path, help="a checkout to compare search with")
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--memories", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=20, help="of each hook, at each stage")
    given = parser.parse_args()
    notes, questions = texts([ENGINEERING], "memories"), texts([ENGINEERING], "questions")
    chance, asked = random.Random(1), count()

    def ask():
        return f"{chance.choice(questions)} {next(asked)}"  # The number defeats the vector cache.

    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        build(root, given.files, given.memories)
        scene, brain = Scene(root, given.memories), stack.enter_context(running_brain())
        agents = {"now": brain.agent(cwd=root)}
        if given.release:
            old = running_brain(PYTHONPATH=str(given.release.resolve() / "src"))
            agents["release"] = stack.enter_context(old).agent(cwd=root)
        for name, agent in agents.items():
            times = [
                timed_ms(agent.remember, f"`step_{n}_0`: {notes[n % len(notes)]}", files=[path])
                for n, path in enumerate(scene.paths)
            ]
            report(f"remember, {name}", **spread(times))
            agent.until_embedded(600)
        stages = {
            "nothing changed": lambda: None,
            "a tenth changed": lambda: scene.change(10),
            "all changed": lambda: scene.change(1),
            "a tenth moved by mv": lambda: scene.rename(10, commit=False),
            "a tenth renamed in a commit": scene.commit,
            "all renamed in a commit": lambda: scene.rename(1, commit=True),
        }
        for stage, prepare in stages.items():
            prepare()
            measure(stage, brain, agents, scene, ask, given.runs)


if __name__ == "__main__":
    main()
