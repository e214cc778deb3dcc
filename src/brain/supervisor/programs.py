"""A process that the supervisor keeps running."""

import logging
import signal
import subprocess
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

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

    def keep_running(self, logs: Path) -> bool:
        """Start it if it is not running, pausing longer after each quick death. True if started."""
        if self._child.poll() is None if self._child else self.process and alive(self.process):
            return False
        lived_s = time.monotonic() - self._started_at
        if lived_s < self._pause_s:
            return False
        if self.process:
            log.warning("%s has died; starting it again", self.name)
        self._pause_s = 0.25 if lived_s > 5 else min(2.0, 2 * self._pause_s)
        with (logs / f"{self.name}.log").open("ab") as output:
            self._child = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **self.options
            )
        self.process, self._started_at = psutil.Process(self._child.pid), time.monotonic()
        return True


def trim_logs(logs: Path) -> None:
    """Writers append, so a log can be cut while it is open. Its older half moves to `.1`."""
    for path in logs.glob("*.log"):
        if path.stat().st_size > _MAX_LOG_BYTES:
            path.with_suffix(".log.1").write_bytes(path.read_bytes())
            path.write_bytes(b"")
