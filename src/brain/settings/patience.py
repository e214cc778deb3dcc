"""`BRAIN_PATIENCE`: a slow machine's factor on the short waits after which brain does without.

It is a variable alone, so that a hook knows its deadline before it has read any file.
"""

import os
from collections.abc import Mapping
from contextlib import suppress

from brain.schemas.errors import Misconfigured

_MOST = 6
"""The longest of those waits then still ends within a call's default deadline."""


def factor(environ: Mapping[str, str]) -> float:
    with suppress(ValueError):
        if 1 <= (given := float(environ.get("BRAIN_PATIENCE") or 1)) <= _MOST:
            return given
    raise Misconfigured(f"BRAIN_PATIENCE has to be a number from 1 to {_MOST}.")


def stretched(seconds: float) -> float:
    try:
        return seconds * factor(os.environ)
    except Misconfigured:  # Hooks go on. Loading the settings reports it.
        return seconds
