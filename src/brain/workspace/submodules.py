"""Tells submodules from other nested repositories, by reading git's files."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from brain.workspace.project import (
    git_folder,
    is_work_tree,
    own_git_folder,
    pinned_project,
    project_of,
)

_DEEPEST = 8


class Submodule(NamedTuple):
    top: Path
    folder: str
    """Its name in the outermost superproject."""


def superproject_of(top: Path, depth: int = _DEEPEST) -> tuple[Path, list[Submodule]]:
    """The outermost work tree around the one at `top`, and the submodules from there down.

    A linked worktree of a submodule stands where the submodule does.
    """
    for tree in _with_main_tree(top) if depth else ():
        around = next(filter(is_work_tree, tree.parents), None)
        if around and _is_submodule(tree, around):
            root, outer = superproject_of(around, depth - 1)
            steps = [*(step.folder for step in outer[-1:]), _name(tree, around)]
            return root, [*outer, Submodule(top, "/".join(steps))]
    return top, []


def submodules_in(top: Path, depth: int = _DEEPEST) -> Iterator[Submodule]:
    """Those that are checked out, nested ones too."""
    for listed in _values(top / ".gitmodules", "path") if depth else ():
        inner = Path(os.path.normpath(top / listed))
        if top in inner.parents and is_work_tree(inner):
            yield Submodule(inner, folder := _name(inner, top))
            for nested in submodules_in(inner, depth - 1):
                yield nested._replace(folder=f"{folder}/{nested.folder}")


def known_project(top: Path) -> str:
    """A submodule's id if brain has been used in it, or it was cloned from a folder here.

    Naming one takes git, which a checkout with many third-party submodules is spared.
    """
    if (pinned := pinned_project(top)) or not (common := git_folder(top)):
        return pinned
    is_local = any(url.startswith(("/", "file://")) for url in _values(common / "config", "url"))
    return project_of(top) if is_local else ""


def _with_main_tree(top: Path) -> Iterator[Path]:
    if not (common := git_folder(top)):
        return
    yield top
    if (own_git_folder(top) / "commondir").is_file():
        configs = (common / "config", common / "config.worktree")
        named = [value for config in configs for value in _values(config, "worktree")]
        if named or common.name == ".git":
            yield (common / (named[-1] if named else "..")).resolve()


def _is_submodule(top: Path, around: Path) -> bool:
    """Git keeps most under `modules`. One that was cloned before it was added is only listed."""
    kept_in = own_git_folder(top).resolve()
    if (kept_in / "commondir").is_file():
        return False
    if kept_in.is_relative_to(own_git_folder(around).resolve() / "modules"):
        return True
    listed = (around / path for path in _values(around / ".gitmodules", "path"))
    return _name(top, around) in (_composed(os.path.relpath(path, around)) for path in listed)


def _name(top: Path, around: Path) -> str:
    return _composed(top.relative_to(around).as_posix())


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _values(config: Path, key: str) -> list[str]:
    """The values of a key in one of git's configuration files, whatever the section."""
    try:
        text = os.fsdecode(config.read_bytes())
    except OSError:
        return []
    found = re.findall(rf'(?im)^\s*{key}\s*=((?:"(?:\\.|[^"\\\n])*"|\\.|[^"#;\\\n])*)', text)
    return [re.sub(r'\\(.)|"', r"\1", value.strip()) for value in found]
