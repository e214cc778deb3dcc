"""A process that the supervisor keeps running."""

import logging
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import psutil

log = logging.getLogger(__name__)
# numpy's own threads only cost memory here: the matrices are tiny.
# Huge pages take a tenth off the model's time.
TUNING = {"OPENBLAS_NUM_THREADS": "1", "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
_MAX_LOG_BYTES = 10_000_000


def alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def stop(processes: Iterable[psutil.Process], how: signal.Signals, patience_s: float) -> None:
    """Ask, wait, and then kill."""
    left = list(processes)
    for signals, wait_s in (((how, signal.SIGCONT), patience_s), ((signal.SIGKILL,), 5)):
        for process in left:
            for number in signals:
                with suppress(psutil.Error):
                    process.send_signal(number)
        deadline = time.monotonic() + wait_s
        while (left := [process for process in left if alive(process)]) and (
            time.monotonic() < deadline
        ):
            time.sleep(0.02)


@dataclass
class Program:
    name: str
    command: list[str]
    options: dict[str, Any]
    is_server: bool = False
    process: psutil.Process | None = None
    """Ours, or one adopted from a supervisor that was killed."""
    _child: subprocess.Popen[bytes] | None = None
    _started_at: float = field(default=float("-inf"))
    _pause_s: float = 0.0
    fork: Callable[[int], int | None] | None = field(default=None, kw_only=True)
    """A cheaper way to start it. Takes its log's descriptor; gives its id, or None to decline."""
    prepare: Callable[[], None] = field(default=lambda: None, kw_only=True)
    """Called just before each start."""

    def keep_running(self, logs: Path) -> bool:
        """Start it if it is not running, pausing longer after each quick death. True if started."""
        if self._is_running():
            return False
        lived_s = time.monotonic() - self._started_at
        if lived_s < self._pause_s:
            return False
        if self.process:
            log.warning("%s has died; starting it again", self.name)
        self._pause_s = 0.25 if lived_s > 5 else min(2.0, 2 * self._pause_s)
        self._started_at, self._child, self.process = time.monotonic(), None, None
        try:
            self.process = psutil.Process(self._start(logs / f"{self.name}.log"))
        except OSError as error:  # Out of memory or processes, say. The others still need care.
            log.error("Cannot start %s: %s", self.name, error)
        return self.process is not None

    def _is_running(self) -> bool:
        if self._child:
            return self._child.poll() is None
        if not self.process or alive(self.process):
            return self.process is not None
        with suppress(psutil.Error):
            self.process.wait(0)  # A fork of ours is a zombie until then.
        return False

    def _start(self, log_file: Path) -> int:
        self.prepare()
        with _appending(log_file) as output:
            if self.fork and (pid := self.fork(output.fileno())):
                return pid
            self._child = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **self.options
            )
            return self._child.pid


def _appending(log_file: Path) -> BinaryIO:
    try:
        return log_file.open("ab")
    except OSError:  # On a full disk it runs without a log, and can tell its callers what is wrong.
        return Path(os.devnull).open("ab")


def trim_logs(logs: Path) -> None:
    """Writers append, so a log can be cut while it is open. Its older half moves to `.1`."""
    for path in logs.glob("*.log"):
        with suppress(OSError):
            if path.stat().st_size > _MAX_LOG_BYTES:
                with suppress(OSError):  # On a full disk, cutting it matters more than the copy.
                    shutil.copyfile(path, path.with_suffix(".log.1"))
                path.write_bytes(b"")
