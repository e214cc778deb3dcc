"""Keeps what is followed current: a hook leaves a request, and one background process serves it.

Hooks run this, so it imports little.
"""

import fcntl
import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from brain.workspace.worktrees import Tree, digest, signature

if TYPE_CHECKING:
    from brain.schemas.episodes import Kind

_GAP_S = 3
"""Between the end of one update and the start of the next."""
_GAP_AFTER_FAILURE_S = 60
_NICENESS = 10


class Request(NamedTuple):
    """That one kind be learned in one work tree."""

    kind: "Kind"
    root: str
    state: str
    """Changes whenever there may be something new."""

    @property
    def name(self) -> str:
        return f"{self.kind}-{digest(self.root)}"


def state_of_refs(root: Path) -> str:
    """Git changes a ref by renaming a file, which shows in the time of its folder."""
    if not (tree := Tree.at(root)):
        return ""
    files = (f"{tree.common}/{name}" for name in ("packed-refs", "shallow", "reftable/tables.list"))
    kinds = (f"{tree.common}/refs/{kind}" for kind in ("heads", "remotes"))
    times = []
    with suppress(FileNotFoundError):  # A branch's folder is being removed.
        for folder, _, _ in (found for kind in kinds for found in os.walk(kind)):
            times.append(Path(folder).stat().st_mtime_ns)
    return digest(f"{tree.head_signature()} {signature(files)} {times}")


class Upkeep:
    """Of one project in one store."""

    def __init__(self, folder: Path) -> None:
        """`folder` is that of `following.folder`."""
        self.folder = folder

    def is_due(self, request: Request) -> bool:
        failed_s = _age_s(self.folder / f"{request.kind}.failed")
        served = _text(self.folder / f"{request.name}.served")
        return served != request.state and failed_s > _GAP_AFTER_FAILURE_S

    def ask(self, requests: list[Request]) -> None:
        """Starts `brain learn update`, unless one is running: that will find them."""
        for request in requests:
            draft = self.folder / f"{request.name}.{os.getpid()}"
            draft.write_text(json.dumps(request), encoding="ascii")
            draft.replace(draft.with_suffix(".wanted"))
        with (self.folder / "update.lock").open("a+b") as lock:
            if not _try_lock(lock.fileno()):
                return
            import subprocess

            # It inherits the lock as its input, so no hook starts another while Python loads.
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "brain", "learn", "update", "--requests", self.folder],
                stdin=lock,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        with suppress(OSError):  # It has a lower priority already.
            os.setpriority(os.PRIO_PROCESS, process.pid, _NICENESS)

    def requests(self) -> Iterator[Request]:
        """For the process that `ask` starts. It ends when none is left."""
        lock, rested = sys.stdin.fileno(), self.folder / "update.ended"
        while True:
            time.sleep(max(0, _GAP_S - _age_s(rested)))
            for path in sorted(self.folder.glob("*.wanted")):
                taken = path.replace(self.folder / "update.taken")
                if self.is_due(request := Request(*json.loads(taken.read_bytes()))):
                    yield request
            rested.touch()
            # A hook that found the lock held had left its request by then, so none is missed.
            fcntl.flock(lock, fcntl.LOCK_UN)
            if not (any(self.folder.glob("*.wanted")) and _try_lock(lock)):
                return

    @contextmanager
    def alone(self, kind: "Kind") -> Iterator[None]:
        """Waits for any other process that is learning or undoing this kind."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.folder / f"{kind}.lock").open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def served(self, request: Request) -> None:
        (self.folder / f"{request.name}.served").write_text(request.state, encoding="utf-8")
        self.clear_failure(request.kind)

    def failed(self, kind: "Kind", reason: str) -> None:
        (self.folder / f"{kind}.failed").write_bytes(reason.encode(errors="replace"))

    def clear_failure(self, kind: "Kind") -> None:
        (self.folder / f"{kind}.failed").unlink(missing_ok=True)

    def failure(self, kind: "Kind") -> tuple[float, str] | None:
        """When the latest update failed, and why."""
        path = self.folder / f"{kind}.failed"
        return (time.time() - _age_s(path), reason) if (reason := _text(path)) else None


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _age_s(path: Path) -> float:
    try:
        return abs(time.time() - path.stat().st_mtime)
    except FileNotFoundError:
        return float("inf")


def _text(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8")
    except FileNotFoundError:
        return None
