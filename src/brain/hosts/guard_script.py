"""The lines of shell with which a git hook runs brain."""

import os
import re
import shlex

from brain.hosts.launch import Launch

HOOKS = {"pre-commit": "git"}
"""The git hooks that run brain, each with its argument to `brain hook`."""
SHEBANG = b"#!/bin/sh\n"

_BEGIN = "# brain guard: begin. `brain uninstall --git` removes it.\n"
_END = "# brain guard: end\n"
BLOCK = re.compile(f"{re.escape(_BEGIN)}.*?{re.escape(_END)}".encode(), re.DOTALL)
_COMMAND = re.compile(rb"; then\n  (.* hook (\S+)) \|\|", re.DOTALL)


def block(launch: Launch, hook: str) -> bytes:
    """Only status 1 stops the commit: a brain whose interpreter has gone gives 126 or 127."""
    return os.fsencode(
        f"{_BEGIN}if [ -x {shlex.quote(launch.executable)} ]; then\n"
        f"  {launch.hook(HOOKS[hook])} || [ $? -ne 1 ] || exit 1\nfi\n{_END}"
    )


def launch_in(script: bytes | None) -> Launch | None:
    found = BLOCK.search(script or b"")
    command = found and _COMMAND.search(found[0])
    return Launch.from_hook(*map(os.fsdecode, command.groups())) if command else None
