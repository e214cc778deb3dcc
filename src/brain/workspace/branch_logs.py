"""Follows a local branch through its reflog, even after the branch has been deleted.

Git appends to a reflog in place, moves it with a rename, and unlinks it with the branch. So a hard
link to it goes on recording with no process running, and outlasts the branch and its work tree.
"""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from brain.workspace.worktrees import digest

_ENTRY = re.compile(r"^\w+ (\w+) [^\t\n]*\t?(.*)$", re.MULTILINE)
_RENAMED = re.compile(r"\tBranch: renamed \S+ to refs/heads/(\S+)$", re.MULTILINE | re.IGNORECASE)
_BORROWING = re.compile(r"branch: |reset: |.*: fast-forward", re.IGNORECASE)


class BranchLog(NamedTuple):
    name: str
    """The branch's latest."""
    text: str
    is_current: bool
    """Whether it is the log of the branch that now has that name."""

    def tips_since(self, commit: str) -> dict[str, bool]:
        """Oldest first, each with whether it was made on this branch, not taken from another."""
        entries = _ENTRY.findall(self.text)
        start = next((at for at, (tip, _) in enumerate(entries) if tip == commit), -1)
        tips: dict[str, bool] = {}
        for tip, message in entries[start + 1 :]:
            if tip != commit and tip.strip("0"):
                tips[tip] = tips.pop(tip, not _borrows(tip, message))
        return tips

    @property
    def is_unstarted(self) -> bool:
        """Whether all its commits come from other branches. Its remote twin is no other."""
        entries = _ENTRY.findall(self.text)
        return bool(entries) and all(
            _borrows(tip, message) and not message.endswith(f"/{self.name}")
            for tip, message in entries
        )


def keep(common: Path, branch: str) -> str | None:
    """Returns a name to `read` the log by. None without a reflog, or without hard links."""
    live = _live(common, branch)
    with suppress(OSError):
        name = digest(f"{os.uname().nodename} {common} {live.stat().st_ino}")
        kept = _kept(common, name)
        if not kept.exists():
            kept.parent.mkdir(parents=True, exist_ok=True)
            _link(common, live, kept)
        return name
    return None


def read(common: Path, name: str, branch: str) -> BranchLog | None:
    """None in any other clone than the one that has kept it."""
    if not name.isalnum() or not (kept := _text(_kept(common, name))):
        return None
    branch = [branch, *_RENAMED.findall(kept)][-1]
    # `git gc` rewrites a reflog, after which only the new file grows.
    live = _text(_live(common, branch))
    is_current = kept.splitlines()[-1] in live
    with suppress(OSError):
        if not is_current and _kept(common, f"{name}.head").stat().st_nlink == 1:
            kept += _continued_by_head(common, kept, branch)
        elif is_current and not _kept(common, name).samefile(_live(common, branch)):
            _link(common, _live(common, branch), _kept(common, name))
    return BranchLog(branch, live if is_current else kept, is_current)


def _link(common: Path, live: Path, kept: Path) -> None:
    """HEAD's log is linked too. Only `git gc` unlinks that, which tells it from a deletion."""
    for source, target in ((live, kept), (common / "logs/HEAD", kept.with_suffix(".head"))):
        if source == live or source.exists():
            fresh = target.with_name(f"{target.name}.{os.urandom(4).hex()}")
            fresh.hardlink_to(source)
            fresh.replace(target)
            fresh.unlink(missing_ok=True)  # A rename onto the same file does nothing.


def _continued_by_head(common: Path, kept: str, branch: str) -> str:
    """The entries that a log has missed since `git gc`, as far as a work tree's own has them."""
    tip, missed = _ENTRY.findall(kept)[-1][0], ""
    for log in (common / "logs/HEAD", *common.glob("worktrees/*/logs/HEAD")):
        is_on = False
        for entry in _ENTRY.finditer(_text(log)):
            if entry[2].startswith("checkout: "):
                is_on = entry[2].endswith(f" to {branch}") and (entry[1] == tip or bool(missed))
            elif is_on and not entry[2].startswith("rebase (start)"):
                missed += f"{entry[0]}\n"
    return missed


def _borrows(tip: str, message: str) -> bool:
    """A rebase that ends on its base had no commit to carry over."""
    return bool(_BORROWING.match(message)) or message.endswith(f" onto {tip}")


def _live(common: Path, branch: str) -> Path:
    return common / "logs/refs/heads" / branch


def _kept(common: Path, name: str) -> Path:
    return common / "brain/branch-logs" / name


def _text(path: Path) -> str:
    try:
        return path.read_bytes().decode(errors="replace")
    except (OSError, ValueError):
        return ""
