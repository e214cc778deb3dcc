"""Which folders are this project's, and what it calls the files in them."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from brain.learning.transcripts.steps import Opening
from brain.schemas.paths import tidy
from brain.workspace.files import Workspace
from brain.workspace.project import ask_git, git_folder, is_work_tree, pinned_project
from brain.workspace.worktrees import Tree

_NESTED_WORKTREE = re.compile(r".*/\.?worktrees/[^/]+")
_COMMIT = re.compile("[0-9a-f]{40,64}")
_NAMEABLE = re.compile("[^\0-\x1f\ud800-\udfff]{1,1024}")


class Territory:
    """The repository's work trees, and those of its clones in which brain has been used."""

    def __init__(self, workspace: Workspace, earlier_tops: Iterable[str]) -> None:
        """`earlier_tops` are the `tops` of earlier runs, some of which may have been removed."""
        self._workspace, self._common = workspace, git_folder(workspace.root)
        tree = Tree.at(workspace.root)
        others = [str(other.root) for other in tree.registered()] if tree else []
        self.tops = {str(workspace.root), *map(os.path.realpath, others), *earlier_tops}
        self._home = _real(str(Path.home()))
        self._is_home = bool(_beneath(self._home, str(workspace.root)))
        self.folder_name = lru_cache(maxsize=4096)(self._find_name)
        """From the top of its work tree. None if the folder is not this project's."""
        self._has_commit = lru_cache(maxsize=4096)(self._find_commit)

    def admits(self, opening: Opening) -> bool:
        """Whether the session is this project's. A removed work tree that it proves is noted."""
        folder = _real(opening.folder)
        if not folder or os.path.lexists(folder):
            return self.holds(folder)
        if opening.commit and self._common:
            ours = self._has_commit(opening.commit)
        else:
            ours = self.holds(folder) or self.holds(opening.worktree_of)
        if ours and not self.holds(folder):
            self.tops.add(folder)
            self.folder_name.cache_clear()
        return ours

    def holds(self, folder: str) -> bool:
        return self.folder_name(folder) is not None

    def is_another_projects(self, path: str) -> bool:
        """Tools and settings that are kept in git, such as `~/.nvm`, are no projects."""
        real = _real(path)
        top = next(filter(is_work_tree, _upwards(real)), None)
        return bool(top and "/." not in top and top != self._home and not self.holds(real))

    def name(self, path: str) -> str | None:
        """From the top of its work tree. None if it is not this project's."""
        folder, _, file = tidy(path).rpartition("/")
        in_folder = self.folder_name(folder)
        name = tidy(f"{in_folder}/{file}") if in_folder else ""
        return name if _NAMEABLE.fullmatch(name) else None

    def _find_name(self, folder: str) -> str | None:
        real, root = _real(folder), str(self._workspace.root)
        for above in _upwards(real):
            if is_work_tree(above):
                top = self._own_root(Path(above))
                nested = _NESTED_WORKTREE.match(real, len(above))
                if top and nested and not os.path.lexists(nested_top := real[: nested.end()]):
                    return _beneath(real, nested_top)
                return top and _beneath(real, top)
            if above == root:  # It is not in git. The folders of a whole home are not one project.
                return "." if real == root else None if self._is_home else _beneath(real, root)
            if above in self.tops and not os.path.lexists(above):
                return _beneath(real, above)
        return None

    def _own_root(self, top: Path) -> str | None:
        """A submodule is part of its superproject, and any other nested repository is not."""
        try:
            root = Workspace(top).root
            ours = (self._common and git_folder(root) == self._common) or (
                pinned_project(root) == self._workspace.project
            )
        except (OSError, ValueError):
            return None
        return str(root) if ours else None

    def _find_commit(self, commit: str) -> bool:
        if not (self._common and _COMMIT.fullmatch(commit)):
            return False
        # With `--missing`, a partial clone does not fetch what it lacks.
        asked = ("rev-list", "--missing=allow-any", "--no-walk", commit, "--")
        return ask_git(self._common, *asked) == commit


def _real(path: str) -> str:
    """Empty unless it is an absolute path that a file system could hold."""
    is_path = path.startswith("/") and _NAMEABLE.fullmatch(path)
    return os.path.realpath(path) if is_path else ""


def _upwards(path: str) -> Iterable[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]


def _beneath(path: str, top: str) -> str | None:
    inside = f"{path}/".startswith(f"{top}/")
    return (path[len(top) + 1 :] or ".") if inside else None
