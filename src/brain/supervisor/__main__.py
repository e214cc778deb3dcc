"""The supervisor process. One runs for each home, however many are started at once."""

import fcntl
import logging
import os
import signal
import threading
import time

import psutil

from brain.schemas.errors import BrainError
from brain.settings import logs, model
from brain.settings.model import Settings
from brain.supervisor import launching
from brain.supervisor.programs import trim_logs
from brain.supervisor.servers import Servers
from brain.supervisor.state import Running, State, servers_digest, settings_digest

log = logging.getLogger("brain.supervisor")


def supervise(settings: Settings) -> None:
    home, stop = settings.home, threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    before = State.read(home)
    state = State(
        phase="installing",
        servers=servers_digest(settings),
        settings=settings_digest(settings),
        supervisor=Running.of("supervisor", psutil.Process()),
        processes=before.processes if before else [],
    )
    state.write(home)
    if before and before.settings != state.settings:
        before.stop_processes()
    try:
        programs = [*Servers(settings).programs(), *launching.workers()]
    except BrainError as error:
        log.error("%s", error)
        state.phase, state.error = "failed", str(error)
        state.write(home)
        return
    left_running = {entry.name: entry.find() for entry in state.processes}
    for program in programs:
        program.process = left_running.get(program.name)
    trimmed_at = 0.0
    while not stop.is_set():
        started = [program.keep_running(home.logs) for program in programs]
        if any(started) or state.phase != "running":
            state.phase, state.running_since = "running", state.running_since or time.time()
            state.processes = [
                Running.of(p.name, p.process, p.is_server) for p in programs if p.process
            ]
            state.write(home)
        if time.monotonic() - trimmed_at > 30:
            if not home.state.exists():
                break  # The home has been deleted, and nobody could stop this stack any more.
            trim_logs(home.logs)
            trimmed_at = time.monotonic()
        stop.wait(0.5)
    state.stop_processes()
    home.state.unlink(missing_ok=True)
    log.info("Stopped")


def main() -> None:
    settings = model.load()
    logs.configure(settings.log_level)
    lock = os.open(settings.home.lock, os.O_CREAT | os.O_RDWR, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return
    # Hosts end the whole process tree of an MCP server, and the stack has other users.
    if os.fork() == 0:
        log.info("Starting")
        supervise(settings)


if __name__ == "__main__":
    main()
