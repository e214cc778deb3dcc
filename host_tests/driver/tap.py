"""Runs inside `brain hook` and `brain mcp`, and copies what the host sends them into a log."""

import json
import os
import sys
import threading
from pathlib import Path

_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CLAUDE_PID", "CLAUDE_PROJECT_DIR")


def start(log):
    """In the same process, since brain knows an agent by the process that started it."""
    if sys.argv[1] in ("hook", "mcp") and sys.argv[-1] != "git":
        source, (readable, writable) = os.dup(0), os.pipe()
        os.dup2(readable, 0)
        threading.Thread(target=_copy, args=[source, writable, Path(log)], daemon=True).start()


def _copy(source, target, log):
    env = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    process = {"command": sys.argv[1], "pid": os.getpid(), "cwd": str(Path.cwd()), "env": env}
    with os.fdopen(source, "rb", 0) as lines, os.fdopen(target, "wb") as passed_on:
        for line in lines:
            entry = process | {"sent": json.loads(line)}
            transcript = Path(entry["sent"].get("transcript_path") or "")
            entry["transcript_bytes"] = transcript.stat().st_size if transcript.is_file() else 0
            with log.open("ab", 0) as file:
                file.write(json.dumps(entry).encode() + b"\n")
            passed_on.write(line)
            passed_on.flush()
