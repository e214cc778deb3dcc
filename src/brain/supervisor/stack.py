"""Starts, stops and looks at the local stack from outside."""

import os
import signal
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

import psutil

from brain import __version__
from brain.schemas.errors import Misconfigured, Unavailable
from brain.settings import disk, model
from brain.settings.lineage import Lineage, is_earlier, is_later
from brain.settings.model import Settings
from brain.settings.sleep import Sleep
from brain.settings.sources import OF_THE_CALLER
from brain.settings.starting import spawn_supervisor
from brain.supervisor.programs import stop
from brain.supervisor.state import Running, State, servers_digest, settings_digest

_START_S = 30
_UPGRADED = "BRAIN_UPGRADED"
"""No setting: it marks a stack's variables as inherited from an earlier release's."""


class Stack:
    def __init__(self, settings: Settings, environ: Mapping[str, str] = os.environ) -> None:
        """`environ` is what the settings were read from."""
        self._environ = environ
        self.settings, self._home = settings, settings.home
        self._sleep = Sleep(settings.home)

    def supervised(self) -> State | None:
        """The state, if a supervisor is alive to keep it true."""
        state = State.read(self._home)
        return state if state and state.phase != "failed" and state.supervisor.find() else None

    def abandoned(self) -> bool:
        """Whether its supervisor was killed, as opposed to stopped or never started."""
        state = State.read(self._home)
        return bool(state and state.phase == "running" and not state.supervisor.find())

    def outdated(self) -> bool:
        state = self.supervised()
        in_force = state and (state.upgraded_settings or state.settings)
        return bool(in_force and in_force != settings_digest(self.settings))

    def processes(self) -> list[Running]:
        state = State.read(self._home)
        return [p for p in (state.supervisor, *state.processes) if p.find()] if state else []

    def asleep(self) -> bool:
        """Whether it has stopped itself for lack of use. The next call wakes it."""
        return self._sleep.is_asleep()

    def of_earlier_release(self) -> bool:
        """Whether an earlier release's supervisor is running it. `start` upgrades that."""
        state = self.supervised()
        return bool(state and is_earlier(state.version))

    def lineage(self) -> Lineage | None:
        """Of a stack that is running, abandoned or asleep."""
        if asleep := self._sleep.lineage():
            return asleep
        state = State.read(self._home)
        for entry in (state.supervisor, *state.processes) if state else ():
            with suppress(psutil.Error):
                process = None if entry.is_server else entry.find()
                if state and process and (environ := process.environ()):
                    return Lineage.of(self._home, environ, state.version)
        return None

    def settings_in_force(self) -> Settings:
        """The caller's, under those that the stack was started with."""
        lineage = self.lineage()
        return model.load(self._environment(lineage)) if lineage else self.settings

    def start(self, tell: Callable[[str], None] = lambda news: None, *, own: bool = False) -> None:
        """Return once a supervisor of this release or a later one is running, whoever started it.

        A stack that is woken, revived or upgraded keeps its settings, unless `own` is given.
        """
        before, deadline = State.read(self._home), time.monotonic() + _START_S
        environ: dict[str, str] | None = None
        while not (state := self.supervised()) or self.asleep() or is_earlier(state.version):
            if State.read(self._home) != before:
                self.raise_failure()
            if time.monotonic() > deadline:
                raise Unavailable("The local stack did not start. See `brain logs supervisor`.")
            environ = environ or self._successors_environment(tell, own)
            self._spawn(environ)
            for _ in range(20):
                if State.read(self._home) == before:
                    time.sleep(0.05)
        if self.settings.database_url and state.servers != servers_digest(self.settings):
            raise Misconfigured(
                "This home's stack is running with other servers than the settings name. "
                "Run `brain up` to restart it with these, or use another BRAIN_HOME."
            )

    def raise_failure(self) -> None:
        if (state := State.read(self._home)) and state.error:
            raise disk.shortage(self._home.path) or Misconfigured(state.error)

    def _successors_environment(self, tell: Callable[[str], None], own: bool) -> dict[str, str]:
        lineage = self.lineage()
        if lineage is None and self.of_earlier_release():
            raise _cannot_upgrade("its settings cannot be read")
        if lineage and is_later(lineage.version):
            raise Misconfigured(
                f"This home's stack is of brain {lineage.version}, and this is {__version__}. "
                "Upgrade this one, or start the stack with that one."
            )
        if lineage and is_earlier(lineage.version):
            successor = self if own else self._inheriting(lineage, (), tell)
            tell(f"Upgrading the stack of an earlier release to {__version__}")
            return successor._environment(None)
        return self._environment(None if own else lineage)

    def as_asked_for(self, tell: Callable[[str], None]) -> "Stack":
        """The stack that `brain up` is to run. It has the caller's settings, and from an upgrade
        until `brain down` also those of the earlier stack that the caller leaves unset.
        """
        lineage = self.lineage()
        if lineage and (is_earlier(lineage.version) or _UPGRADED in lineage.variables):
            return self._inheriting(lineage, self.settings.model_fields_set, tell)
        return self

    def _inheriting(
        self, lineage: Lineage, unless: Iterable[str], tell: Callable[[str], None]
    ) -> "Stack":
        given = {f"BRAIN_{name.upper()}" for name in unless}
        environ = {k: v for k, v in self._environment(lineage).items() if k not in given}
        environ |= {k: v for k, v in self._environment(None).items() if k in given}
        try:
            settings = model.load(environ)
        except Misconfigured as error:
            raise _cannot_upgrade(str(error).rstrip(".")) from error
        if kept := differing(settings, self.settings):
            tell(
                f"The stack keeps these settings from before its upgrade: {', '.join(kept)}. "
                f"Put them in {self._home.config}, or they end with `brain down`."
            )
        return Stack(settings, environ | {_UPGRADED: "1"})

    def _environment(self, lineage: Lineage | None) -> dict[str, str]:
        resolved = {"BRAIN_HOME": str(self._home.path)} | {
            f"BRAIN_{name.upper()}": str(getattr(self.settings, name))
            for name in ("cache", "model", "rerank_model")
        }
        own = {**self._environ, **resolved}
        return lineage.over(own) if lineage else own

    def _spawn(self, environ: dict[str, str]) -> None:
        self._home.create()
        disk.require(self._home.path, disk.MB)
        spawn_supervisor(self._home, environ).wait()

    def stop(self) -> bool:
        """Returns whether anything was running, or asleep. It then stays down."""
        running = bool(self.processes()) or self.asleep()
        self._sleep.end()
        if state := State.read(self._home):
            if supervisor := state.supervisor.find():
                helpers = supervisor.children(recursive=True)
                stop([supervisor], signal.SIGTERM, 45 if state.phase == "running" else 0)
                stop(helpers, signal.SIGTERM, 5)  # A download, say, outlives its worker.
            (State.read(self._home) or state).stop_processes()
            self._home.state.unlink(missing_ok=True)
        self._sleep.end()  # Again: it may have been falling asleep.
        self._sleep.redis_keys.unlink(missing_ok=True)
        return running


def differing(one: Settings, other: Settings) -> list[str]:
    """The names of the stack's settings in which they differ."""
    names = (name for name in Settings.model_fields if name not in OF_THE_CALLER)
    return [name for name in names if getattr(one, name) != getattr(other, name)]


def _cannot_upgrade(why: str) -> Misconfigured:
    return Misconfigured(
        f"The stack of an earlier release is running, and cannot be upgraded in place ({why}). "
        "Run `brain down`, and then `brain up` with the settings that you want. Its data stays."
    )
