"""What the supervisor writes down for other processes, and for its successor."""

import hashlib
import signal
from typing import Literal

import psutil
from pydantic import BaseModel, ValidationError

from brain import __version__
from brain.atomic_files import replacing
from brain.schemas.errors import DiskFull
from brain.settings import disk
from brain.settings.home import Home
from brain.settings.model import Settings
from brain.settings.sources import OF_THE_CALLER
from brain.supervisor.programs import alive, stop


class Running(BaseModel):
    name: str
    pid: int
    started_s: float
    """Since boot. It tells the process from a later one with its id, whatever the clock does."""
    is_server: bool = False

    @classmethod
    def of(cls, name: str, process: psutil.Process, is_server: bool = False) -> "Running":
        return cls(name=name, pid=process.pid, started_s=_age(process), is_server=is_server)

    def find(self) -> psutil.Process | None:
        try:
            process = psutil.Process(self.pid)
            return process if abs(_age(process) - self.started_s) < 2 and alive(process) else None
        except psutil.Error:
            return None


def _age(process: psutil.Process) -> float:
    return process.create_time() - psutil.boot_time()


class State(BaseModel):
    phase: Literal["installing", "running", "failed"]
    error: str | None = None
    running_since: float = 0
    servers: str
    settings: str
    version: str | None = None
    """Of the supervisor. Releases up to 2.2 wrote none."""
    supervisor: Running
    processes: list[Running] = []

    @classmethod
    def read(cls, home: Home) -> "State | None":
        try:
            return cls.model_validate_json(home.state.read_bytes())
        except (OSError, ValidationError):
            return None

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
