"""Notices when a file that was leased automatically has been committed.

The edit hook leaves a ticket with the lease, and a copy in the git folder. Whoever on this machine
next calls brain and finds the file committed hands the ticket in, which ends the lease. So it needs
no hook in git, and no sign of life from the holder.
"""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from brain.workspace import journals
from brain.workspace.git_objects import File, Git
from brain.workspace.worktrees import TooLarge, Tree, digest

_MOST_FILES = 1000
_MOST_MOVES = 200
_COMMITTING = re.compile(r"\S+ \S+ (commit|rebase.*\(continue\))")
"""The reflog's entries that commit the work tree's files. A checkout or a pull does not."""


class Tickets:
    """One project's on this machine. Each work tree has a journal of its own."""

    def __init__(self, home: Path, project: str, tree: Tree | None) -> None:
        name = digest(project)
        self._tree = tree
        self._here = tree.common / "brain" / f"tickets-{name}" if tree else None
        self._links = home / "tickets" / name
        """Leads to the journals of every clone, for those who share a home but no git folder."""

    def exist(self) -> bool:
        return any(self._journals())

    def issue(
        self, files: Mapping[str, str], spent: Collection[str], deadline: float
    ) -> dict[str, str]:
        """A ticket for each name, which `files` gives with its path in the work tree."""
        if not (self._tree and self._here and files):
            return {}
        journal = self._here / self._tree.id

        def lacking(entries: journals.Entries) -> list[str]:
            return [n for n in files if n not in entries or entries[n]["ticket"] in spent]

        if lacking(entries := journals.read(journal)):
            start = {"root": str(self._tree.root), "looked": self._tree.head_signature()}
            start["since"] = next(iter(_moves(Git(self._tree.root, deadline), 1)), "")
            with journals.changing(journal, _MOST_FILES) as entries:
                for name in lacking(entries):
                    entries[name] = {"path": files[name], "ticket": os.urandom(12).hex(), **start}
            with suppress(OSError):
                self._links.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._links.mkdir(parents=True, exist_ok=True)
                (self._links / self._tree.clone).symlink_to(self._here)
        return {name: entries[name]["ticket"] for name in files}

    def due(self, deadline: float) -> list[str]:
        """Those whose file has been committed. Git runs only where HEAD has moved."""
        found: list[str] = []
        for journal in self._journals():
            with suppress(OSError):  # The next caller looks again.
                found += _due_in(journal, deadline)
        return found[:_MOST_FILES]

    def forget(self, spent: Collection[str]) -> None:
        """For once the gateway has had them."""
        for journal in self._journals() if spent else ():
            if any(entry["ticket"] in spent for entry in journals.read(journal).values()):
                with suppress(OSError), journals.changing(journal, _MOST_FILES) as entries:
                    for name in [n for n, entry in entries.items() if entry["ticket"] in spent]:
                        del entries[name]

    def _journals(self) -> Iterator[Path]:
        own = self._tree and self._tree.clone
        links = (self._links / name for name in _names_in(self._links) if name != own)
        for folder in filter(None, (self._here, *links)):
            yield from (folder / name for name in _names_in(folder))


def _due_in(journal: Path, deadline: float) -> list[str]:
    if not (entries := journals.read(journal)):
        return []
    tree = Tree.at(Path(next(iter(entries.values()))["root"]))
    if tree is None:  # The work tree has been removed, so nothing is left to commit.
        return [entry["ticket"] for entry in entries.values()]
    now = tree.head_signature()
    if not (unchecked := [entry for entry in entries.values() if entry["looked"] != now]):
        return []
    git = Git(tree.root, deadline)
    moves = _moves(git, _MOST_MOVES)
    changed = {
        since: _committed_after(since, moves, git) for since in {e["since"] for e in unchecked}
    }
    committed = [entry for entry in unchecked if entry["path"] in changed[entry["since"]]]
    ids = git.ids(["HEAD", *(f"HEAD:{entry['path']}" for entry in committed)]) if committed else {}
    due = [entry["ticket"] for entry in committed if _is_clean(git, tree, entry["path"], ids)]
    if waiting := {entry["ticket"] for entry in unchecked}.difference(due):
        with journals.changing(journal, _MOST_FILES) as entries:
            for entry in entries.values():
                if entry["ticket"] in waiting:
                    entry["looked"] = now
    return due


def _is_clean(git: Git, tree: Tree, path: str, ids: Mapping[str, str | None]) -> bool:
    """Not if only a part of the change was committed."""
    try:
        file = File(tree, path, tree.content(path), ids["HEAD"] or "", ids[f"HEAD:{path}"])
    except TooLarge:
        return True
    return git.ids_if_added([file])[file] == file.in_head


def _moves(git: Git, most: int) -> list[str]:
    """HEAD's latest, the newest first: each a commit's id, a time and what was done."""
    log = ["log", "--no-show-signature", f"--max-count={most}"]
    moves = git.run(*log, "--walk-reflogs", "--date=unix", "--format=%H %gd %gs", may_fail=True)
    # Where no reflog is kept, every new commit counts.
    moves = moves or git.run(*log, "--first-parent", "--format=%H - commit", may_fail=True)
    return [move.decode(errors="replace") for move in moves.splitlines()]


def _committed_after(since: str, moves: list[str], git: Git) -> set[str]:
    later = moves[: moves.index(since)] if since in moves else moves
    if not (commits := [move.split()[0] for move in later if _COMMITTING.match(move)]):
        return set()
    listing = ["diff-tree", "--stdin", "-r", "-c", "--root", "--name-only", "--no-commit-id", "-z"]
    return set(os.fsdecode(git.run(*listing, given=commits)).split("\0"))


def _names_in(folder: Path) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if not name.startswith(".")]  # noqa: PTH208
    except OSError:
        return []
