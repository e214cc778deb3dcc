"""Names the project that a folder belongs to."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

_PIN = "brain-project"
_OF_ONE_REPOSITORY = (
    *("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"),
    *("GIT_OBJECT_DIRECTORY", "GIT_SHALLOW_FILE"),
)


def is_work_tree(top: Path | str) -> bool:
    """An empty `.git` folder, such as Codex's sandbox leaves behind, makes none."""
    entry = f"{top}/.git"
    return os.path.lexists(entry) and (os.path.isfile(entry) or os.path.lexists(f"{entry}/HEAD"))  # noqa: PTH113


def repository_root(folder: Path) -> Path:
    """The top of the work tree that holds `folder`, or `folder` itself outside git."""
    folder = folder.resolve()
    return next((top for top in (folder, *folder.parents) if is_work_tree(top)), folder)


def project_of(root: Path) -> str:
    """An id that a repository's worktrees and clones share.

    It is pinned in the git folder when first asked for, so that a first commit, a new remote or
    rewritten history never parts a checkout from its memories.
    """
    common = git_folder(root)
    if common and (pinned := _pinned(common)):
        return pinned
    if common is None or not is_work_tree(root):
        return folder_project(root)
    project = _derive(common)
    with suppress(OSError):  # A read-only checkout derives it each time.
        (common / _PIN).write_text(f"{project}\n", encoding="utf-8")
    return project


def folder_project(folder: Path) -> str:
    """The id of a folder outside git."""
    return f"dir-{_digest(str(folder))}"


def first_commit_project(common: Path) -> str | None:
    """The id that a full clone derives, if this repository has its first commit."""
    roots = ask_git(common, "rev-list", "--first-parent", "--max-parents=0", "HEAD")
    return f"git-{roots[:12]}" if roots and not (common / "shallow").exists() else None


def main_folder(root: Path) -> Path:
    """Where a work tree's repository is: its main work tree, or the bare repository."""
    common = git_folder(root)
    if not (common and (own_git_folder(root) / "commondir").is_file()):
        return root
    return common.parent if common.name.startswith(".") else common


def shown_folder(folder: Path) -> str:
    """Its path, as far as a call can carry it."""
    return str(folder).encode(errors="replace").decode()[-1024:]


def pinned_project(root: Path) -> str:
    """The id of the repository at `root`, or nothing if it has never been asked for."""
    common = git_folder(root)
    return _pinned(common) if common else ""


def without_repository() -> dict[str, str]:
    """The environment, less what git sets for its hooks to tie them to one repository."""
    return {name: value for name, value in os.environ.items() if name not in _OF_ONE_REPOSITORY}


def own_git_folder(root: Path) -> Path:
    """Where the work tree at `root` keeps its HEAD and its index. It may not exist."""
    entry = root / ".git"
    if entry.is_file():
        return root / os.fsdecode(entry.read_bytes()).removeprefix("gitdir:").strip()
    return entry


def git_folder(root: Path) -> Path | None:
    """The git folder that all worktrees of the repository at `root` share."""
    folder = own_git_folder(root)
    if (link := folder / "commondir").is_file():
        folder /= link.read_text(encoding="utf-8").strip()
    return folder.resolve() if folder.is_dir() else None


def _pinned(common: Path) -> str:
    pin = common / _PIN
    return pin.read_text(encoding="utf-8-sig").strip() if pin.is_file() else ""


def _derive(common: Path, hops: int = 3) -> str:
    origin = ask_git(common, "config", "--get", "remote.origin.url")
    source = Path(origin.removeprefix("file://"))
    if hops and source.is_absolute() and (other := git_folder(source) or source).is_dir():
        cloned_from_empty = not ask_git(other, "rev-parse", "--quiet", "--verify", "HEAD")
        if _pinned(other) or not cloned_from_empty:
            return _pinned(other) or _derive(other, hops - 1)
    if project := first_commit_project(common):
        return project
    # One name for git@host:team/app.git and https://user@host/team/app.
    address = re.sub(r"^(\w+://)?([^@/]+@)?|(\.git)?/*$", "", origin).replace(":", "/").lower()
    return f"git-{_digest(address or _this_repository(common))}"


def _this_repository(common: Path) -> str:
    """With a time, since the next repository to be started at this path is another."""
    with suppress(OSError):
        if os.access(common, os.W_OK):  # Without a pin, only the path stays the same.
            return f"{common} {(common / 'HEAD').stat().st_mtime_ns}"
    return str(common)


def ask_git(common: Path, *arguments: str) -> str:
    """What git prints, or nothing if it fails or is not installed."""
    import subprocess

    try:
        command = ["git", f"--git-dir={common}", *arguments]
        done = subprocess.run(
            command,
            capture_output=True,
            stdin=subprocess.DEVNULL,
            check=False,
            env=without_repository(),
        )
    except FileNotFoundError:
        return ""
    return os.fsdecode(done.stdout).strip() if done.returncode == 0 else ""


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:12]
