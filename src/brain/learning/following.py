"""Which kinds of episode this machine keeps current, for each project and store.

Hooks read it, so it imports little. `url` is the team gateway's, or None for the local stack.
"""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

from brain.settings.home import Home
from brain.settings.sources import gateway_root

if TYPE_CHECKING:
    from brain.schemas.episodes import Kind

KINDS: "tuple[Kind, ...]" = ("commit", "turn")


def folder(home: Home, project: str, url: str | None) -> Path:
    """Holds what this machine knows of one project's learning into one store."""
    name = f"{project}\n{gateway_root(url or '')}".encode(errors="replace")
    return home.path / "learning" / hashlib.sha256(name).hexdigest()[:24]


def follow(home: Home, project: str, url: str | None, kind: "Kind") -> None:
    home.create()
    place = folder(home, project, url)
    place.mkdir(parents=True, exist_ok=True)
    (place / f"{kind}.followed").touch()


def unfollow(home: Home, project: str, url: str | None, kind: "Kind") -> None:
    (folder(home, project, url) / f"{kind}.followed").unlink(missing_ok=True)


def follows_anything(home: Home) -> bool:
    """False saves a hook from working out its project."""
    return (home.path / "learning").exists()


def followed(home: Home, project: str, url: str | None) -> "list[Kind]":
    place = folder(home, project, url)
    return [kind for kind in KINDS if (place / f"{kind}.followed").exists()]
