"""What git says about a repository that is to be guarded."""

import os
import subprocess
from functools import cached_property
from pathlib import Path

from brain.schemas.errors import Invalid, Misconfigured
from brain.workspace.project import is_work_tree, repository_root, without_repository

RELAY = "brain-hooks"
"""The folder, in the git folder, to which brain may point `core.hooksPath`."""


class Repository:
    def __init__(self, folder: Path, *, follows_git_dir: bool = False) -> None:
        """The one that holds `folder`, or with `follows_git_dir` the one that GIT_DIR names."""
        self._folder = folder
        self._environ = dict(os.environ) if follows_git_dir else without_repository()
        done = self._run("rev-parse", "--git-common-dir")
        if done.returncode:
            raise Invalid(f"Run --git inside a repository. Git says: {_said(done.stderr)}")
        self.common = (folder / _said(done.stdout)).resolve()

    @cached_property
    def trees(self) -> list[Path]:
        """Its work trees. Git lists a submodule's first one under the name of its git folder."""
        lines = self.ask("worktree", "list", "--porcelain")
        listed = [line.removeprefix("worktree ") for line in lines if line.startswith("worktree ")]
        found = [repository_root(self._folder), *map(Path, listed)]
        return [*filter(is_work_tree, dict.fromkeys(found))]

    def hooks_paths(self, tree: Path | None = None) -> list[str]:
        """Every value of `core.hooksPath` in a work tree. The last is in force."""
        asked = self if tree is None else Repository(tree)
        return asked.ask("config", "--type=path", "--get-all", "core.hooksPath")

    def own_hooks_path(self, tree: Path | None = None) -> Path:
        """Where the user's hooks are. A relative path starts at the top of each work tree."""
        own = [path for path in map(Path, self.hooks_paths(tree)) if path.name != RELAY]
        return own[-1] if own else self.common / "hooks"

    @cached_property
    def hooks_folder(self) -> Path:
        """That of the user's hooks, in this work tree."""
        return (repository_root(self._folder) / self.own_hooks_path()).resolve()

    @cached_property
    def hooks_folders(self) -> set[Path]:
        """Those in all work trees, and git's default."""
        found = [tree / self.own_hooks_path(tree) for tree in self.trees]
        found += [self.hooks_folder, self.common / "hooks"]
        return {folder.resolve() for folder in found if folder.is_dir()}

    @cached_property
    def overriding_configs(self) -> list[Path]:
        """The files in which single work trees set a `core.hooksPath` of their own."""
        files = [
            *self.common.glob("config.worktree"),
            *self.common.glob("worktrees/*/config.worktree"),
        ]
        return [file for file in files if self.ask("config", f"--file={file}", "core.hooksPath")]

    def ask(self, *words: str) -> list[str]:
        """The lines that git prints."""
        return [*filter(None, _said(self._run(*words).stdout).split("\n"))]

    def change(self, *words: str) -> None:
        if (done := self._run(*words)).returncode:
            raise OSError(0, _said(done.stderr))

    def _run(self, *words: str) -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                ["git", *words],
                cwd=self._folder,
                env=self._environ,
                capture_output=True,
                check=False,
            )
        except FileNotFoundError as error:
            raise Misconfigured("--git needs git, which is not on the PATH.") from error


def _said(output: bytes) -> str:
    return os.fsdecode(output).removesuffix("\n")
