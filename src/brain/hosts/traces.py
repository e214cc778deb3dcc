"""Finds where brain has been installed, also by releases that kept no record."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from brain.hosts import jsontext, tomltext
from brain.hosts.catalogue import HOSTS, MOVING, Environ
from brain.hosts.installs import Installs
from brain.hosts.server import Server
from brain.settings.home import Home
from brain.workspace.project import git_folder, is_work_tree, repository_root

_OF_A_PROJECT = (".mcp.json", ".cursor/mcp.json", ".codex/config.toml")
_UNREADABLE = (OSError, ValueError, LookupError, TypeError)


def hosts(home: Home, environ: Environ) -> list[tuple[str, Environ]]:
    """Each host wherever its files may be, with the environment that leads there."""
    unmoved = {name: value for name, value in environ.items() if name not in MOVING}
    places = [(name, given) for given in (environ, unmoved) for name in HOSTS]
    places += [(name, unmoved | moved) for name, moved in Installs(home).hosts]
    return list({repr(HOSTS[name](given)): (name, given) for name, given in places}.values())


def repositories(home: Home, environ: Environ) -> list[Path]:
    """One work tree of each that is on record, or that brain or a host is known to have been in."""
    folders = [*Installs(home).repositories, *_known_to_brain(home), Path.cwd()]
    for name, given in hosts(home, environ):
        folders += map(Path, _projects(HOSTS[name](given).server))
    found: dict[Path, Path] = {}
    for folder in folders:
        with suppress(OSError, ValueError):
            root = repository_root(folder)
            if folder.is_dir() and is_work_tree(root) and (common := git_folder(root)):
                found.setdefault(common, root)
    return list(found.values())


def entries_by_hand(home: Home, environ: Environ, roots: list[Path]) -> Iterator[Path]:
    """Files that run brain for one project. `brain install` writes no such entry."""
    servers = [
        Server(root / name, ("mcp_servers" if name.endswith(".toml") else "mcpServers",))
        for root in roots
        if root != Path.home()
        for name in _OF_A_PROJECT
    ]
    for server in servers:
        with suppress(*_UNREADABLE):
            if server.is_in(server.path.read_text(encoding="utf-8-sig")):
                yield server.path
    for name, given in hosts(home, environ):
        server = HOSTS[name](given).server
        with suppress(*_UNREADABLE, AttributeError):
            if any("brain" in one.get("mcpServers", ()) for one in _projects(server).values()):
                yield server.path


def _projects(server: Server) -> dict[str, Any]:
    """Claude Code and Codex list the folders that they have been opened in."""
    syntax = tomltext if server.path.suffix == ".toml" else jsontext
    with suppress(*_UNREADABLE):
        listed = syntax.get(server.path.read_text(encoding="utf-8-sig"), ("projects",))
        return {key: listed[key] for key in listed if Path(key).is_absolute()}
    return {}


def _known_to_brain(home: Home) -> Iterator[Path]:
    for link in home.path.glob("tickets/*/*"):  # Each leads to GIT_FOLDER/brain/tickets-*.
        yield link.resolve().parent.parent.parent
    for note in home.path.glob("learning/*/transcripts.json"):
        with suppress(*_UNREADABLE):
            yield from map(Path, _json(note)["tops"])
    for note in home.path.glob("checkouts/*/*"):
        with suppress(*_UNREADABLE):
            yield Path(_json(note)[0])
    for request in home.path.glob("learning/*/update.taken"):
        with suppress(*_UNREADABLE):
            yield Path(_json(request)[1])


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())
