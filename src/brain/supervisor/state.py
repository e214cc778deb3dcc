"""What the supervisor writes down for other processes, and for its successor."""

import hashlib
import signal
from typing import Literal

import psutil
from pydantic import BaseModel, PrivateAttr, ValidationError

from brain import __version__
from brain.atomic_files import replacing
from brain.schemas.errors import DiskFull
from brain.settings import disk
from brain.settings.home import Home
from brain.settings.model import Settings
from brain.settings.sources import OF_THE_CALLER
from brain.supervisor.programs import alive, stop
from brain.workspace.processes import id_space


class Running(BaseModel):
    name: str
    pid: int
    started_s: float
    """Since boot. Releases up to 2.2 go by it, but on macOS it moves when the clock is set."""
    is_server: bool = False
    identity: str | None = None
    """Tells the process from a later one with its id, whatever the clock does."""
    _recorded_at: float = PrivateAttr(default=0)

    @classmethod
    def of(cls, name: str, process: psutil.Process, is_server: bool = False) -> "Running":
        return cls(
            name=name,
            pid=process.pid,
            started_s=_age(process),
            is_server=is_server,
            identity=_identity(process),
        )

    def find(self) -> psutil.Process | None:
        try:
            process = psutil.Process(self.pid)
            return process if self._is(process) and alive(process) else None
        except (psutil.Error, ValueError):
            return None

    def _is(self, process: psutil.Process) -> bool:
        if self.identity:
            return self.identity == _identity(process)
        # An earlier release's record. What had this id when that was written is what it names.
        as_old = abs(_age(process) - self.started_s) < 2
        return (as_old or process.create_time() <= self._recorded_at) and _is_a_stacks(process)


def _age(process: psutil.Process) -> float:
    return process.create_time() - psutil.boot_time()


def _identity(process: psutil.Process) -> str:
    """psutil hashes the id with the start time as the kernel has it, which never changes.

    `create_time` is corrected for the clock, by an amount that depends on who asks and when.
    """
    return f"{id_space()} {hash(process)}"


def _is_a_stacks(process: psutil.Process) -> bool:
    is_server = process.name() in ("postgres", "redis-server")
    return is_server or " -P -m brain" in " ".join(process.cmdline())


class State(BaseModel):
    phase: Literal["installing", "running", "failed"]
    error: str | None = None
    running_since: float = 0
    servers: str
    settings: str
    upgraded_settings: str | None = None
    """After an upgrade, the digest in force. `settings` then stays the earlier release's, so that
    its `brain up` sees no change and does not put its own stack back."""
    version: str | None = None
    """Of the supervisor. Releases up to 2.2 wrote none."""
    supervisor: Running
    processes: list[Running] = []

    @classmethod
    def read(cls, home: Home) -> "State | None":
        try:
            written_at = home.state.stat().st_mtime
            state = cls.model_validate_json(home.state.read_bytes())
        except (OSError, ValidationError):
            return None
        for entry in (state.supervisor, *state.processes):
            entry._recorded_at = 0 if entry.identity else written_at
        return state

    def write(self, home: Home) -> bool:
        """False on a full disk, which must not end the supervisor."""
        try:
            with disk.writing_to(home.path), replacing(home.state) as file:
                file.write(self.model_dump_json().encode())
        except DiskFull:
            return False
        return True

    def stop_processes(self) -> None:
        """Workers first, so that they can finish what they have taken."""
        for servers, how in ((False, signal.SIGTERM), (True, signal.SIGINT)):
            found = (entry.find() for entry in self.processes if entry.is_server == servers)
            stop(filter(None, found), how, 20)


def servers_digest(settings: Settings) -> str:
    return hashlib.sha256(f"{settings.database_url} {settings.redis_url}".encode()).hexdigest()


def settings_digest(settings: Settings) -> str:
    chosen = settings.model_dump_json(exclude=set(OF_THE_CALLER))
    return hashlib.sha256(f"{__version__} {chosen}".encode()).hexdigest()
