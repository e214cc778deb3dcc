"""Codex's terminals in one folder share a `brain mcp`, and each is an agent of its own.

The server learns of a terminal only from its tool calls, and is never told that one has closed.
Hooks see both ends. So each such server keeps a folder in brain's home with a file for each open
terminal, to which hooks add and from which they remove. It locks the folder while it lives.
"""

import fcntl
import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

_AGENT = "agent"
_OPEN = "open-"


def default_name(host: str, host_session: str) -> str:
    return f"{host}-{_digest(host_session)[:6]}"


class Roster:
    """The terminals that one `brain mcp` serves."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock: int | None = None

    @classmethod
    def new(cls, home: Path, host_process: str | None, folder: Path) -> "Roster":
        return cls(home / "terminals" / f"{_place(host_process, folder)}-{os.urandom(6).hex()}")

    @classmethod
    def find(cls, home: Path, host_process: str | None, folder: Path) -> "Roster | None":
        """That of the server which the host has started in `folder`, if there is just one."""
        found = map(cls, home.glob(f"terminals/{_place(host_process, folder)}-*"))
        served = [roster for roster in found if roster._is_served()]
        return served[0] if len(served) == 1 else None

    def open(self, agent: str | None) -> None:
        """For the server. `agent` is the name in its settings, which its hooks may not have."""
        self._path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._path.mkdir(parents=True)
        (self._path / _AGENT).write_text(agent or "", encoding="utf-8")
        self._lock = os.open(self._path, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        for path in self._path.parent.iterdir():  # Those of servers that were killed.
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > 60 and not Roster(path)._is_served():
                    Roster(path).close()

    def close(self) -> None:
        import shutil

        shutil.rmtree(self._path, ignore_errors=True)
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def name(self, host_session: str) -> str:
        """The terminal's name as an agent."""
        given = (self._path / _AGENT).read_text(encoding="utf-8")
        return given or default_name("codex", host_session)

    def session(self, host_session: str) -> str:
        """brain's id for the terminal's session. "s-" says that it has heartbeats."""
        return f"s-{_digest(self._path.name, host_session)}"

    def add(self, host_session: str) -> bool:
        """Returns whether it is new."""
        path = self._path / (_OPEN + _digest(host_session))
        if path.exists():
            return False
        path.write_text(host_session, encoding="utf-8")
        return True

    def host_sessions(self) -> set[str]:
        found = set()
        for path in self._path.iterdir():
            with suppress(FileNotFoundError):
                if path.name.startswith(_OPEN):
                    found.add(path.read_text(encoding="utf-8"))
        return found - {""}  # One that is being written.

    def _is_served(self) -> bool:
        with suppress(FileNotFoundError):
            folder = os.open(self._path, os.O_RDONLY)
            try:
                fcntl.flock(folder, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
            finally:
                os.close(folder)
        return False


def remove(home: Path, host_session: str) -> None:
    """The terminal has closed. It may have moved between folders, and so between servers."""
    for path in home.glob(f"terminals/*/{_OPEN}{_digest(host_session)}"):
        path.unlink(missing_ok=True)


def _place(host_process: str | None, folder: Path) -> str:
    return _digest(host_process or "", str(folder.resolve()))


def _digest(*parts: str) -> str:
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()[:12]
