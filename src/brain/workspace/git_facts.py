"""What a call tells the gateway of git, as keys of its `Caller`.

All of it is advice, so whatever git cannot answer in time is left out and the call goes ahead.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from brain.settings.patience import stretched
from brain.workspace import edit_reports
from brain.workspace.automatic_leases import Tickets
from brain.workspace.branches import branch_in
from brain.workspace.files import Workspace
from brain.workspace.unmerged import unmerged_changes
from brain.workspace.worktrees import Tree

_MOST_COMPARED = 50
_MOST_COLLISIONS = 500
_REPORT_S = stretched(0.25)
_FAULTS = (OSError, ValueError, LookupError, TypeError)
"""Git has failed, or one of its files or of our journals is not as it should be."""


class GitFacts:
    """For one call."""

    def __init__(self, workspace: Workspace, home: Path, project: str, within_s: float) -> None:
        self._workspace, self._deadline = workspace, time.monotonic() + within_s
        self._tree = tree = Tree.at(workspace.top)
        self._tickets = Tickets(home, project, tree)
        self.committed: list[str] = []
        self.worktree: dict[str, Any] = {"id": tree.id, "clone": tree.clone} if tree else {}

    @property
    def may_need_git(self) -> bool:
        """Whether `find_committed` or `find_collisions` could find anything."""
        has_others = self._tree and (self._tree.common / "worktrees").exists()
        return bool(has_others) or self._tickets.exist()

    def find_committed(self) -> None:
        with suppress(*_FAULTS):
            self.committed = self._tickets.due(self._deadline)

    def delivered(self) -> None:
        with suppress(*_FAULTS):
            self._tickets.forget(set(self.committed))

    def find_collisions(self, names: Sequence[str]) -> None:
        if self._tree:
            found: list[dict[str, Any]] = []
            with suppress(*_FAULTS):
                for collision in _collisions(self._tree, self._files(names), self._deadline):
                    found.append(collision)  # Those found before a failure are kept.
            found.sort(key=lambda one: (one["file"], one["branch"]))
            self.worktree["collisions"] = found[:_MOST_COLLISIONS]

    def report(self) -> None:
        if self._tree:
            with suppress(*_FAULTS):
                deadline = min(self._deadline, time.monotonic() + _REPORT_S)
                self.worktree["unmerged"] = edit_reports.report(self._tree, deadline)

    def announce(self, names: Sequence[str]) -> None:
        if self._tree and (files := self._files(names)):
            with suppress(*_FAULTS):
                edit_reports.announce(self._tree, files)

    def issue_tickets(self, names: Sequence[str]) -> None:
        if self._tree:
            with suppress(*_FAULTS):
                files, spent = self._files(names), set(self.committed)
                self.worktree["tickets"] = self._tickets.issue(files, spent, self._deadline)

    def _files(self, names: Sequence[str]) -> dict[str, str]:
        """Each with its path in the work tree, if git could track it there."""
        top = f"{self._workspace.top}/"
        paths = {name: str(self._workspace.file(name)) for name in names}
        return {
            name: path.removeprefix(top)
            for name, path in paths.items()
            if path.startswith(top) and not path.startswith(f"{top}.git/") and "\n" not in path
        }


def _collisions(own: Tree, files: dict[str, str], deadline: float) -> Iterator[dict[str, Any]]:
    others, names = own.others(), {path: name for name, path in files.items()}
    differing: dict[str, dict[Tree, bytes | None]] = {}
    for path in list(names)[:_MOST_COMPARED] if others else ():
        with suppress(OSError):  # Too large, or not ours to read.
            mine = own.content(path)
            for tree in others:
                with suppress(OSError):
                    if time.monotonic() < deadline and (theirs := tree.content(path)) != mine:
                        differing.setdefault(path, {})[tree] = theirs
    for change in unmerged_changes(own, differing, deadline):
        yield {
            "file": names[change.path],
            "worktree": change.tree.id,
            "branch": branch_in(change.tree.git) or "HEAD",
            "change": change.kind,
            "committed": change.committed,
        }
