"""Clears the lock files that a Postgres has left behind, after a power cut or on a full disk.

Postgres does so itself only if the file is whole and no process has the number in it.
"""

import errno
import logging
import socket
from contextlib import suppress
from pathlib import Path

import psutil

log = logging.getLogger(__name__)
_SOCKET = ".s.PGSQL.5432"
_START_S = 5
"""Postgres notes the time this soon after its process has started."""


def clear(data: Path, sockets: Path) -> None:
    """Unless a server is using `data`. No process is signalled."""
    left = [
        lock for lock in (data / "postmaster.pid", sockets / f"{_SOCKET}.lock") if lock.exists()
    ]
    if left and not _listens(sockets / _SOCKET) and not _is_in_use(data):
        for lock in left:
            log.warning("Removing %s, which no running server holds", lock)
            lock.unlink(missing_ok=True)


def _listens(path: Path) -> bool:
    """This also finds a server whose processes are hidden, as in another container."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        return probe.connect_ex(str(path)) in (0, errno.EAGAIN)


def _is_in_use(data: Path) -> bool:
    """Every process of a server works in its data folder, even one that outlives the first."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.name() in ("postgres", "postmaster") and _works_in(process, data):
                return True
    return False


def _works_in(process: psutil.Process, data: Path) -> bool:
    try:
        return data.samefile(process.cwd())
    except psutil.AccessDenied:  # In a container, even root may not look into another user's.
        with suppress(ValueError):
            pid, _, started, *_ = (data / "postmaster.pid").read_bytes().split(b"\n")
            is_named = abs(int(pid)) == process.pid
            return is_named and abs(int(started) - process.create_time()) < _START_S
        return False
