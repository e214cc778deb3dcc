"""Installs conda-forge's Postgres, pgvector and Redis into the cache that all homes share."""

from pathlib import Path
from typing import IO

from brain.conda import Packages
from brain.settings.disk import MB

POSTGRES_MAJOR = 18
"""Data folders depend on it: raising it needs an upgrade step."""
_SPECS = [f"postgresql {POSTGRES_MAJOR}.*", "pgvector >=0.8.1,<0.9", "redis-server 8.*"]


def prefix(cache: Path) -> Path:
    return cache / f"servers-{POSTGRES_MAJOR}"


def installed(cache: Path) -> bool:
    return _packages(cache).installed


def ensure(cache: Path, progress: IO[str] | None = None, mirror: str | None = None) -> None:
    _packages(cache).ensure(mirror, progress)


def _packages(cache: Path) -> Packages:
    otherwise = "set BRAIN_DATABASE_URL and BRAIN_REDIS_URL to servers of your own"
    return Packages(
        "Postgres and Redis", prefix(cache), _SPECS, 300 * MB, otherwise, lock="servers.lock"
    )
