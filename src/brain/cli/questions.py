"""Yes-or-no questions, answered at a terminal or through a pipe."""

import os
import select
import sys

from brain.cli.running import say

_PIPE_PATIENCE_S = 10
"""A program that runs brain may leave its input open, and never write to it."""
_ANSWERS = {"y": True, "yes": True, "n": False, "no": False}


def ask(question: str, *, default: bool) -> bool | None:
    """None if there is nobody to answer."""
    while True:
        print(f"{question} [{'Y/n' if default else 'y/N'}] ", end="", file=sys.stderr, flush=True)
        line = _line()
        if line is None or not os.isatty(0):
            say("")
        if line is None:
            return None
        if not line or line in _ANSWERS:
            return _ANSWERS.get(line, default)
        if not os.isatty(0):  # Asking again would take the next question's answer.
            return False
        say("Answer y or n.")


def _line() -> str | None:
    """Unbuffered, so that `select` sees the answers that are still to come."""
    if sys.stdin is None:
        return None
    line, patience_s = b"", None if os.isatty(0) else _PIPE_PATIENCE_S
    while len(line) < 100 and not line.endswith(b"\n"):
        if not (select.select([0], [], [], patience_s)[0] and (byte := os.read(0, 1))):
            break
        line += byte
    return line.decode(errors="replace").strip().lower() if line else None
