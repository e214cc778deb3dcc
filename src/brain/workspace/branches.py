"""Names the branch that a work tree is on, without running git where that is possible."""

from functools import lru_cache
from pathlib import Path

from brain.workspace.project import ask_git

_MOST_CHARS = 200
_HEADS = "refs/heads/"
_IN_REFTABLE = "refs/heads/.invalid"


def branch_in(git_folder: Path) -> str | None:
    """The branch, `detached at 1a2b3c4`, or None outside git. A very long name is cut short."""
    head = head_in(git_folder)
    return shortened(head.removeprefix(_HEADS)) if head else None


def shortened(name: str) -> str:
    return name if len(name) <= _MOST_CHARS else f"{name[: _MOST_CHARS - 1]}…"


def head_in(git_folder: Path) -> str | None:
    """The same, but a branch has its full name, such as refs/heads/main."""
    head = _read(f"{git_folder}/HEAD").removeprefix("ref:").strip()
    if head == _IN_REFTABLE:
        head = _reftable_head(git_folder, _read(f"{git_folder}/reftable/tables.list"))
    if not head:
        return None
    if not head.startswith("refs/"):  # A rebase detaches HEAD, and notes where it came from.
        noted = (_read(f"{git_folder}/rebase-{way}/head-name") for way in ("merge", "apply"))
        head = next((ref for ref in noted if ref.startswith(_HEADS)), f"detached at {head[:7]}")
    return head


@lru_cache(maxsize=64)
def _reftable_head(git_folder: Path, _tables: str) -> str:
    """The list of tables changes whenever HEAD does, so it keys the cache."""
    head = ask_git(git_folder, "symbolic-ref", "-q", "HEAD")
    return (head or ask_git(git_folder, "rev-parse", "HEAD")).encode(errors="replace").decode()


def _read(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (pathlib is slower)
            return file.read().decode(errors="replace").strip()
    except OSError:
        return ""
