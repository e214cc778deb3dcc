"""What a stack hands down to the one that wakes, revives or upgrades it. Hooks use it too."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from brain import __version__
from brain.settings.home import Home
from brain.settings.sources import OF_THE_CALLER

_SERVERS = ("BRAIN_DATABASE_URL", "BRAIN_REDIS_URL")
_NOT_THE_STACKS = {f"BRAIN_{name.upper()}" for name in (*OF_THE_CALLER, "home")}


class Lineage(NamedTuple):
    version: str | None
    """None for releases up to 2.2, which did not say."""
    variables: dict[str, str]
    """Those that its settings came from."""

    @classmethod
    def of(cls, home: Home, environ: Mapping[str, str], version: str | None) -> "Lineage":
        named = {"HF_HOME"}
        with suppress(OSError):
            named.update(re.findall(r"\$env:(\w+)", home.config.read_text("utf-8", "replace")))
        variables = {
            name: value
            for name, value in environ.items()
            if (name.startswith(("BRAIN_", "PG")) or name in named) and name not in _NOT_THE_STACKS
        }
        return cls(version, variables)

    def over(self, environ: Mapping[str, str]) -> dict[str, str]:
        """The successor's environment. A caller may add settings, but not other servers."""
        return {k: v for k, v in environ.items() if k not in _SERVERS} | self.variables


def is_earlier(version: str | None) -> bool:
    """Than this code's."""
    return _numbers(version) < _numbers(__version__)


def is_later(version: str | None) -> bool:
    return _numbers(version) > _numbers(__version__)


def _numbers(version: str | None) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version or "")[:3]]
