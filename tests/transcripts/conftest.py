import json

import pytest

from tests.repositories import new_repository
from tests.transcripts.writers import ClaudeSession, CodexSession


class Person:
    """With a home and a repository of their own, at the command line."""

    def __init__(self, brain, folder):
        self.brain, self.home = brain, folder / "user"
        self.shop = new_repository(folder / "work/shop")
        self.env = {"HOME": str(self.home), "CLAUDE_CONFIG_DIR": str(self.home / ".claude")}
        self.env |= {"CODEX_HOME": str(self.home / ".codex")}

    def claude(self, folder=None, **options):
        return ClaudeSession(self.home, folder or self.shop, **options)

    def codex(self, folder=None, **options):
        return CodexSession(self.home, folder or self.shop, **options)

    def run(self, *words, **options):
        return self.brain.run(*words, **{"cwd": self.shop, **self.env, **options})

    def learn(self, *flags, **options):
        return json.loads(self.run("learn", "sessions", "--json", *flags, **options).stdout)

    def turns(self):
        lines = map(json.loads, self.run("export").stdout.splitlines())
        turns = [line for line in lines if line.get("record") == "episode"]
        return sorted(turns, key=lambda turn: turn["at"])

    def hook(self, host, name, **fields):
        """The context that it adds."""
        event = {"hook_event_name": name, "session_id": "later", "cwd": str(self.shop), **fields}
        done = self.run("hook", host, stdin=json.dumps(event))
        assert not done.stderr
        return done.stdout and json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]


@pytest.fixture
def person(brain, tmp_path):
    return Person(brain, tmp_path)
