"""A person with a temporary home, in which brain is installed into the hosts."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from host_tests.driver import tap
from host_tests.driver.claude_code import ClaudeCode
from host_tests.driver.codex import Codex

_HOSTS = {host.name: host for host in (ClaudeCode, Codex)}
# Codex passes few variables on to a server, so the executable itself says which brain is tested.
_EXECUTABLE = """\
#!{python}
import os, sys
os.environ["PYTHONPATH"] = {source!r}
sys.path[:1] = {source!r}.split(os.pathsep)
from brain.__main__ import main
sys.exit(main())
"""
_GIT_CONFIG = """\
[user]
name = test
email = test@example.com
[init]
defaultBranch = main
[protocol "file"]
allow = always
"""


class User:
    def __init__(self, home, **settings):
        """`settings` are brain's variables, as this person's shell has them."""
        self.home, self.programs = home, Path(os.environ["HOST_TESTS_NPM"], "node_modules")
        self.executable, self._open = home / "bin/brain", ExitStack()
        self.executable.parent.mkdir(parents=True)
        source = os.environ["PYTHONPATH"]
        self.executable.write_text(_EXECUTABLE.format(python=sys.executable, source=source))
        self.executable.chmod(0o755)
        (home / ".gitconfig").write_text(_GIT_CONFIG)
        self.env = {name: os.environ[name] for name in ("PATH", "TMPDIR", "LANG", "BRAIN_CACHE")}
        self.env |= {"HOME": str(home), "SHELL": "/bin/bash", **settings}

    def tap(self):
        """From now on, logs what the hosts send to brain. Returns the log, in JSON lines."""
        log, text = self.home / "tap.jsonl", self.executable.read_text()
        start = f"import runpy; runpy.run_path({tap.__file__!r})['start']({str(log)!r})\n"
        self.executable.write_text(text.replace("from brain", f"{start}from brain"))
        return log

    def host(self, name):
        """Without brain."""
        return _HOSTS[name](self)

    def installed(self, name, *options):
        host = self.host(name)
        host.install(*options)
        return host

    def run(self, *command, cwd=None, **env):
        done = subprocess.run(
            command, cwd=cwd or self.home, env=self.env | env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr or done.stdout
        return done.stdout

    def brain(self, *words, cwd=None, **env):
        return self.run(self.executable, *words, cwd=cwd, **env)

    def call(self, folder, tool, /, agent="teammate", **arguments):
        """Calls a tool from the command line, as somebody outside the hosts."""
        words = ("call", tool, json.dumps(arguments))
        return json.loads(self.brain(*words, cwd=folder, BRAIN_AGENT=agent))

    def teammate_leases(self, folder, path, reason="new rates"):
        granted = self.call(folder, "lock_acquire", filePath=path, reason=reason, ttlMs=600_000)
        assert granted["success"], granted

    def leased(self, folder):
        return [lease["file"] for lease in self.call(folder, "lock_list")["locks"]]

    def token(self, name):
        return json.loads(self.brain("token", "create", name, "--json"))["token"]

    def git(self, folder, *words):
        return self.run("git", *words, cwd=folder).strip()

    def repository(self, folder):
        """A new project, with three committed files."""
        folder.mkdir(parents=True)
        for name in ("cart.py", "menu.py", "tax.py"):
            (folder / name).write_text(f'"""The module {name}."""\n')
        self.git(folder, "init")
        self.git(folder, "add", ".")
        self.git(folder, "commit", "-m", f"Start {folder}")
        return folder

    def worktree(self, repository, branch):
        """Beside the repository."""
        self.git(repository, "worktree", "add", "-b", branch, repository.parent / "side")
        return repository.parent / "side"

    def start(self, process):
        """It is killed when the case ends."""
        self._open.callback(process.kill)
        return process

    def serve(self, model):
        self._open.callback(model.close)
        return model

    def close(self):
        self._open.close()
