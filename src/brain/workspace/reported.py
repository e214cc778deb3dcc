"""Which checkouts on this machine a store has been told of, so that each is described only once.

Hooks read it, so it imports little. Losing it costs only a second report.
"""

import hashlib
import json
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from brain.workspace import lineage
from brain.workspace.files import Workspace
from brain.workspace.project import git_folder, is_work_tree, pinned_project, repository_root
from brain.workspace.submodules import submodules_in


class Report(NamedTuple):
    top: Path
    state: str
    arguments: dict[str, Any]


class _Note(NamedTuple):
    top: str
    state: str
    """Empty for a folder outside git."""
    waiting: bool
    """Whether it has no commit yet. A clone of it may be used before it is used again."""


class Reported:
    def __init__(self, home: Path, url: str | None, token: str | None) -> None:
        """What follows a checkout depends on the store, and on what the token allows."""
        self._home = home
        self._folder = home / "checkouts" / _digest(f"{url or ''}\n{(token or '').strip()}")

    def due(self, workspace: Workspace) -> list[Report]:
        """Nearly always none. Otherwise those of related checkouts come first."""
        if not workspace.in_git:
            if self._read(workspace.top) != (note := _Note(str(workspace.top), "", True)):
                self._write(note)
            return []
        inner = (one.top for one in submodules_in(workspace.root))
        used = [top for top in inner if pinned_project(top) or self._read(top)]
        own = self._unreported([workspace.root, workspace.top, *used])
        if not own:
            return []
        sources = [one for top, common, _ in own for one in lineage.sources_of(top, common)]
        tops = [top for top, _, _ in own]
        others = self._unreported([top for top in (*self._waiting(), *sources) if top not in tops])
        return [Report(top, state, lineage.describe(top, git)) for top, git, state in others + own]

    def done(self, report: Report) -> None:
        self._write(_Note(str(report.top), report.state, not report.arguments["firstCommit"]))

    def forget(self, projects: Collection[str]) -> None:
        """Their checkouts are then reported again."""
        for path, note in self._notes():
            if note.state.partition(" ")[0] in projects:
                path.unlink(missing_ok=True)

    def _unreported(self, tops: list[Path]) -> list[tuple[Path, Path, str]]:
        found = []
        for top in dict.fromkeys(tops):
            if common := git_folder(top):
                state, note = lineage.state_of(top, common), self._read(top)
                if not note or note.state != state:
                    found.append((top, common, state))
        return found

    def _waiting(self) -> Iterator[Path]:
        for path, note in self._notes():
            if note.waiting:
                folder = Path(note.top)
                top = repository_root(folder) if os.path.isdir(folder) else None  # noqa: PTH112
                if top != folder:
                    path.unlink(missing_ok=True)
                if top and is_work_tree(top):
                    yield top

    def _notes(self) -> Iterator[tuple[Path, _Note]]:
        for path in sorted(self._folder.glob("*")):
            if note := _parse(path):
                yield path, note

    def _read(self, top: Path) -> _Note | None:
        return _parse(self._folder / _digest(str(top)))

    def _write(self, note: _Note) -> None:
        with suppress(OSError):
            self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / _digest(note.top)).write_text(json.dumps(note), encoding="ascii")


def _parse(path: Path) -> _Note | None:
    try:
        return _Note(*json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:24]
