"""Which agent a name means.

An agent's full name is the one on its leases and tasks: under a token, `TOKEN/AGENT`.
"""

import re
from collections.abc import Collection

from brain.schemas.tool import ATTENDED, Caller

_ANY_TOKEN = "*/"


class Ambiguous(Exception):
    """Several agents that are present go by that name."""


def full_name(given: str, present: Collection[str], tokens: Collection[str]) -> str | None:
    """None for a name that no token vouches for, and that nobody present has."""
    if given in present or given.partition("/")[0] in tokens:
        return given
    namesakes = sorted(name for name in present if _own_part(name, tokens) == given)
    if len(namesakes) > 1:
        raise Ambiguous(f"That could be {' or '.join(namesakes[:5])}. Give the full name.")
    return next(iter(namesakes), None)


def _own_part(name: str, tokens: Collection[str]) -> str:
    token, _, own = name.partition("/")
    return own if token in tokens else name


def of_absent(given: str) -> str:
    """The address of whoever turns up under this name, with any token or none."""
    return _ANY_TOKEN + given


def of_session(session: str) -> str:
    """The address of one among several sessions that share a name."""
    return f"{_ANY_TOKEN} {session}"  # No name starts with a space.


def names_of(caller: Caller) -> list[str]:
    """What a task may be assigned to for it to be the caller's."""
    return list(dict.fromkeys([caller.holder_name(), caller.agent, _short_name(caller)]))


def addresses_of(caller: Caller) -> list[str]:
    """Where its mail waits. Mail to a token goes to the first of its agents that calls."""
    absent = of_absent(_short_name(caller))
    return list(
        dict.fromkeys([caller.holder_name(), caller.agent, absent, of_session(caller.session)])
    )


def has_stand_in_name(caller: Caller) -> bool:
    """As a hook has, without BRAIN_AGENT, until it has found its agent's `brain mcp`."""
    unrecognised = caller.source == "hook" and not caller.session.startswith(ATTENDED)
    return unrecognised and bool(re.fullmatch(r"[a-z-]+-[0-9a-f]{6}", _short_name(caller)))


def _short_name(caller: Caller) -> str:
    return _own_part(caller.holder_name(), [caller.token] if caller.token else [])
