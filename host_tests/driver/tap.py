"""Runs inside `brain hook` and `brain mcp`, and copies what the host sends them into a log."""

import atexit
import json
import os
import sys
import threading
from pathlib import Path

from brain.workspace.processes import host_process

_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CLAUDE_PID", "CLAUDE_PROJECT_DIR")


def start(log):
    """In the same process, since brain knows an agent by the process that started it."""
    if sys.argv[1:] not in (["mcp"], ["hook", "claude-code"], ["hook", "codex"]):
        return
    env = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    process = {"command": sys.argv[1], "pid": os.getpid(), "host": host_process(), "env": env}

    def write(**entry):
        with Path(log).open("ab", 0) as file:
            file.write(json.dumps(process | entry).encode() + b"\n")

    if sys.argv[1] == "mcp":
        atexit.register(write, ended=True)
    source, (readable, writable) = os.dup(0), os.pipe()
    os.dup2(readable, 0)
    threading.Thread(target=_copy, args=[source, writable, write], daemon=True).start()


def _copy(source, target, write):
    with os.fdopen(source, "rb", 0) as lines, os.fdopen(target, "wb") as passed_on:
        for line in lines:
            sent = json.loads(line)
            transcript = Path(sent.get("transcript_path") or "")
            write(
                sent=sent, transcript_bytes=transcript.stat().st_size if transcript.is_file() else 0
            )
            passed_on.write(line)
            passed_on.flush()
