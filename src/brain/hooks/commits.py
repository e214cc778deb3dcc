"""What git's own hooks ask."""

import os
import subprocess
import sys
from pathlib import Path

from brain.hooks.asking import ask
from brain.hooks.connection import Connection
from brain.hooks.hosts import HostEvent
from brain.workspace import processes
from brain.workspace.files import Workspace
from brain.workspace.project import repository_root


def guard() -> int:
    staged = subprocess.check_output(
        ["git", "diff", "--cached", "--name-only", "--no-renames", "-z"]
    )
    terminal = os.environ.get("CODEX_SESSION_ID")  # Its terminals have one process in common.
    host, session = ("codex", terminal) if terminal else ("git", "git")
    top = repository_root(Path.cwd())
    paths = [f"{top}/{name}" for name in os.fsdecode(staged).split("\0") if name]
    event = HostEvent("commit", session, paths=paths)
    above = [name for name, _ in processes.ancestors()]
    reaction = ask(Connection(os.environ), Workspace(top), host, event, above)
    if "deny" not in reaction:
        return 0
    print(f"brain: {reaction['deny']} To commit anyway: git commit --no-verify", file=sys.stderr)
    return 1
