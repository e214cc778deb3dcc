"""From empty caches: an install's size, and the time until the first search by meaning.

It installs the commit that is checked out, from a wheel and from a git URL. `--beside COMMIT` does
the same for an earlier release. `--other-model NAME` then tries a model that needs torch.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from benchmarks.measuring import report
from tests.harness import Brain, eventually

ROOT = Path(__file__).parents[1]
NOTES = {
    "how do I get my money back?": "Refunds reach the customer's card within five working days.",
    "服务器崩溃了怎么办": "机器宕机时，先切换到备用机房，再通知值班同事。",
}


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert not done.returncode, done.stderr or done.stdout
    return done.stdout


class Newcomer:
    """A virtual environment, a home, caches and a small repository, all new."""

    def __init__(self, folder):
        self.venv, self.repository = folder / "venv", folder / "shop"
        empty = {"BRAIN_CACHE": str(folder / "cache"), "HF_HOME": str(folder / "hub")}
        self._env = Brain(folder, **empty).env | {"PYTHONPATH": ""}
        call("git", "init", self.repository)
        author = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.org"]
        call("git", *author, "commit", "--allow-empty", "-m", "Open the shop", cwd=self.repository)

    def install(self, source):
        call(sys.executable, "-m", "venv", self.venv)
        call(self.venv / "bin/pip", "install", "--no-cache-dir", source)

    def brain(self, *words, **env):
        return call(self.venv / "bin/brain", *words, cwd=self.repository, env=self._env | env)

    def finds(self, question, tool="semantic_recall", **options):
        reply = json.loads(self.brain("call", tool, json.dumps({"query": question, **options})))
        found = [hit["content"] for hit in reply["results"]]
        return not reply.get("degraded") and found[:1] == [NOTES[question]]


@contextmanager
def newcomer():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # Under root, the servers run as another user.
        person = Newcomer(Path(folder))
        try:
            yield person
        finally:
            if (person.venv / "bin/brain").exists():
                person.brain("down")


def measure(label, source, first_command, other_model=None):
    english, chinese = NOTES
    with newcomer() as person:
        began = time.monotonic()
        person.install(source)
        installed = time.monotonic()
        person.brain(*first_command)
        for note in NOTES.values():
            person.brain("remember", note)
        eventually(lambda: person.finds(english), 120)
        found = time.monotonic()
        eventually(lambda: person.finds(chinese))
        eventually(lambda: person.finds(english, "search", rerank=True), 600)
        files = (path for path in person.venv.rglob("*") if not path.is_symlink())
        report(
            label,
            mb=round(sum(path.stat().st_size for path in files) / 1e6),
            torch=any(person.venv.glob("lib/*/site-packages/torch")),
            install_s=round(installed - began),
            first_search_s=round(found - installed),
            together_s=round(found - began),
            then_reranked_s=round(time.monotonic() - found),
        )
        if other_model:
            began = time.monotonic()
            person.brain("up", BRAIN_MODEL=other_model)
            eventually(lambda: other_model in person.brain("healthcheck", "--json"), 60)
            assert person.finds(english)
            report(other_model, ready_s=round(time.monotonic() - began))


def wheel(commit, folder):
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder, git_url(commit))
    return next(folder.glob("*.whl"))


def git_url(commit):
    return f"git+{ROOT.as_uri()}@{call('git', 'rev-parse', commit, cwd=ROOT).strip()}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", metavar="COMMIT")
    parser.add_argument("--other-model", metavar="NAME")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measure("from a wheel", wheel("HEAD", Path(folder, "ours")), ["init", "--yes"])
        if given.beside:
            measure(given.beside, wheel(given.beside, Path(folder, "theirs")), ["up"])
        measure("from a git URL", git_url("HEAD"), ["init", "--yes"], given.other_model)


if __name__ == "__main__":
    main()
