"""Which ids a checkout had before it was a repository, and which one its clones will have."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from brain.schemas.paths import MOST_FOLDERS
from brain.workspace.project import (
    ask_git,
    first_commit_project,
    folder_project,
    is_work_tree,
    main_folder,
    own_git_folder,
    project_of,
    shown_folder,
)
from brain.workspace.submodules import submodules_in, superproject_of

_EARLY_REFLOG_BYTES = 2000
"""A first commit is amended within a repository's first dozen moves, if ever."""


def state_of(top: Path, common: Path) -> str:
    """Changes whenever `describe` may have something new to say. It runs no git."""
    moves = 0
    with suppress(OSError):
        moves = min((common / "logs/HEAD").stat().st_size, _EARLY_REFLOG_BYTES)
    signs = [(common / name).exists() for name in ("COMMIT_EDITMSG", "shallow")]
    return f"{project_of(top)} {moves} {signs} {superproject_of(top)[0]}"


def describe(top: Path, common: Path) -> dict[str, Any]:
    """The arguments of `follow`, for the work tree at `top`."""
    project, (root, _) = project_of(top), superproject_of(top)
    is_linked = own_git_folder(top).resolve() != common
    started_here = not is_linked and _was_started_here(top, common)
    first_seen = top if is_linked else _first_seen_at(top, common)
    first = first_commit_project(common)
    facts: dict[str, Any] = {"project": project, "firstCommit": first, "startedHere": started_here}
    if first and first != project and project.startswith("git-"):
        its_commit = f"{project.removeprefix('git-')}^{{commit}}"
        facts["provisional"] = not ask_git(common, "rev-parse", "--quiet", "--verify", its_commit)
    if started_here and first_seen == top and not _holds_a_home(top):
        folders = _folders_in(top, common)
        facts["folders"] = {folder_project(top / name): name for name in folders}
    if root != top and not is_linked:
        facts |= {
            "superproject": project_of(root),
            "paths": [*map(shown_folder, (top, first_seen))],
        }
    return facts


def sources_of(top: Path, common: Path) -> Iterator[Path]:
    """The work trees on this machine that it was added to or cloned from."""
    origin = ask_git(common, "config", "--get", "remote.origin.url").removeprefix("file://")
    for folder in (main_folder(top), Path(origin.removesuffix("/.git"))):
        if folder.is_absolute() and is_work_tree(folder):
            yield folder.resolve()


def _was_started_here(top: Path, common: Path) -> bool:
    """By `git init`. A clone has nothing to do with what was at its path before."""
    with suppress(OSError), (common / "logs/HEAD").open("rb") as reflog:
        if first := reflog.readline():
            why = first.partition(b"\t")[2]
            if why.startswith((b"clone", b"initial pull")):
                return False
            if why.startswith(b"commit (initial)"):
                return True
    if not ask_git(common, "remote"):
        return True
    # A clone starts in an empty folder, and has no files before it has a commit.
    has_commits = ask_git(common, "rev-parse", "--quiet", "--verify", "HEAD")
    return not has_commits and any(entry.name != ".git" for entry in top.iterdir())


def _first_seen_at(top: Path, common: Path) -> Path:
    """A repository that has been moved has nothing to do with its new path either."""
    note = common / "brain" / "first-seen-at"
    with suppress(OSError):
        return Path(os.fsdecode(note.read_bytes()) or top)
    with suppress(OSError):
        note.parent.mkdir(exist_ok=True)
        note.write_bytes(os.fsencode(top))
    return top


def _holds_a_home(top: Path) -> bool:
    """A repository of dotfiles is not the project that agents worked on there, or below it."""
    home = Path(os.path.realpath(os.path.expanduser("~")))  # noqa: PTH111 (pathlib may raise)
    return top == top.parent or home.is_relative_to(top)


def _folders_in(top: Path, common: Path) -> list[str]:
    """The shallowest first, without those that git ignores or that have a lineage of their own."""
    listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    ignored = set(ask_git(common, "-C", str(top), f"--work-tree={top}", *listing).split("\0"))
    cloned_in = {
        inner.top
        for inner in submodules_in(top)
        if not _was_started_here(inner.top, own_git_folder(inner.top).resolve())
    }
    found, unvisited = ["."], deque([""])
    while unvisited and len(found) < MOST_FOLDERS:
        parent = unvisited.popleft()
        for name in (parent + child for child in _subfolders(top / parent)):
            is_ours = top / name in cloned_in or not is_work_tree(top / name)
            if is_ours and f"{name}/" not in ignored and _can_be_named(name):
                found.append(name)
                unvisited.append(f"{name}/")
    return found[:MOST_FOLDERS]


def _subfolders(folder: Path) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            names = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []
    return sorted(name for name in names if name != ".git")


def _can_be_named(name: str) -> bool:
    return name.isprintable() and bool(name.strip()) and len(name) <= 500
