"""Keeps a home's servers and workers running, until it is stopped or nobody uses them."""

import logging
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from brain import __version__
from brain.schemas.errors import BrainError
from brain.schemas.tool import Queue
from brain.settings.lineage import is_earlier
from brain.settings.model import Settings
from brain.settings.sleep import Sleep
from brain.settings.starting import StartingSign, gateway_listens
from brain.supervisor import launching, pausing
from brain.supervisor.programs import Program, stop, trim_logs
from brain.supervisor.servers import Servers
from brain.supervisor.state import Running, State, servers_digest, settings_digest

log = logging.getLogger("brain.supervisor")
_WAKING_S = 30


class Supervisor:
    """Its process holds the home's lock."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._home = settings, settings.home
        self._stopping, self._sign = threading.Event(), StartingSign(settings.home)
        self._programs: list[Program] = []
        self._unsaved = False
        self._before = before = State.read(self._home)
        digest = settings_digest(settings)
        upgraded = before and (is_earlier(before.version) or before.upgraded_settings == digest)
        self._state = State(
            phase="installing",
            version=__version__,
            servers=servers_digest(settings),
            settings=before.settings if before and upgraded else digest,
            upgraded_settings=digest if upgraded else None,
            supervisor=Running.of("supervisor", psutil.Process()),
            processes=before.processes if before else [],
        )

    def run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self._stopping.set())
        state, sleep = self._state, Sleep(self._home)
        state.write(self._home)
        if was_asleep := sleep.is_asleep():
            self._sign.put_up()
            sleep.end()
        self._stop_what_is_outdated()
        try:
            self._start_servers()
        except BrainError as error:
            log.error("%s", error)
            state.phase, state.error = "failed", str(error)
            state.write(self._home)
            if was_asleep:  # So that the next try has its settings too.
                with suppress(OSError):
                    sleep.begin()
            return
        self._adopt(launching.workers())
        from brain.supervisor.idling import Idling  # With the workers' libraries, not before them.

        idling = Idling(self._settings)
        idling.load_redis()
        if asleep := self._tend_until_the_end(idling.falls_asleep):
            self._stop_workers()
            idling.save_redis()
        state.stop_processes()
        self._home.state.unlink(missing_ok=True)
        log.info("Stopped for lack of use, until the next call" if asleep else "Stopped")

    def _stop_what_is_outdated(self) -> None:
        before = self._before
        if not before:
            return
        if not is_earlier(before.version):
            if before.settings == self._state.settings:
                return
        elif before.servers == self._state.servers:
            log.info("Upgrading the stack of an earlier release")
            # Redis stays, and with it the leases, the agents' presence and the calls that wait.
            before.processes = [entry for entry in before.processes if entry.name != "redis"]
        before.stop_processes()

    def _start_servers(self) -> None:
        """They come up while the workers' modules are imported."""
        self._adopt(Servers(self._settings).programs())
        for server in self._programs:
            server.keep_running(self._home.logs)
        started = [Running.of(p.name, p.process, True) for p in self._programs if p.process]
        self._state.processes = [*started, *(p for p in self._state.processes if not p.is_server)]
        self._state.write(self._home)

    def _adopt(self, programs: list[Program]) -> None:
        left_running = {entry.name: entry.find() for entry in self._state.processes}
        for program in programs:
            program.process = left_running.get(program.name)
        self._programs += programs

    def _tend_until_the_end(self, falls_asleep: Callable[[], bool]) -> bool:
        """True if that is for lack of use."""
        began, trimmed_at = time.monotonic(), 0.0
        while not self._stopping.is_set():
            with pausing.workers_allowed(self._home) as allowed:
                self._keep_running(workers_too=allowed)
            if time.monotonic() - trimmed_at > 30:
                if not (self._home.state.exists() or self._unsaved):
                    break  # The home has been deleted, and nobody could stop this stack any more.
                trim_logs(self._home.logs)
                trimmed_at = time.monotonic()
            if self._sign.is_held:
                if gateway_listens(self._home) or time.monotonic() - began > _WAKING_S:
                    self._sign.take_down()
            elif allowed and falls_asleep():
                return True
            self._stopping.wait(0.05 if self._sign.is_held else 0.5)
        return False

    def _keep_running(self, *, workers_too: bool) -> None:
        state = self._state
        if not workers_too:
            self._stop_workers()
        wanted = (p for p in self._programs if workers_too or p.name not in set(Queue))
        started = [program.keep_running(self._home.logs) for program in wanted]
        if any(started) or state.phase != "running" or self._unsaved:
            state.phase, state.running_since = "running", state.running_since or time.time()
            state.processes = [
                Running.of(p.name, p.process, p.is_server) for p in self._programs if p.process
            ]
            self._unsaved = not state.write(self._home) and self._home.path.exists()

    def _stop_workers(self) -> None:
        workers = [program for program in self._programs if program.name in set(Queue)]
        stop((worker.process for worker in workers if worker.process), signal.SIGTERM, 20)
        for worker in workers:
            if worker.process:
                with suppress(psutil.Error):
                    worker.process.wait(0)
            worker.process = None
