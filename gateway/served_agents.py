"""Which agents one `brain mcp` stands for: its host, or each of Codex's terminals."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from brain.schemas.team import Attend
from brain.schemas.tool import Caller
from brain.settings.model import Settings
from brain.workspace.processes import fix_host_process
from brain.workspace.terminals import Roster, default_name


@dataclass(eq=False)
class Agent:
    caller: Caller
    host_session: str | None = None
    announced: bool = False
    """Whether its last heartbeat arrived."""
    since: int = field(default_factory=lambda: int(time.time() * 1000))


class ServedAgents:
    def __init__(self, settings: Settings, caller: Caller) -> None:
        self.own = Agent(caller)
        """The agent of every call that names no terminal."""
        self._settings = settings
        self._terminals: dict[str, Agent] = {}
        self._roster: Roster | None = None
        self._own_has_called = self._terminal_has_called = False

    def expect_terminals(self) -> None:
        """From now on, hooks can report a terminal before its first call."""
        if not self._own_has_called:
            self._open_roster()

    def of(self, host_session: str | None) -> Agent:
        """The agent behind a call that names this terminal, or none."""
        if host_session is None:
            if not self._terminal_has_called:
                self.close()  # This host does not tell its terminals apart after all.
            self._own_has_called = True
            return self.own
        roster, self._terminal_has_called = self._open_roster(), True
        agent = self._terminal(roster, host_session)
        with suppress(OSError):  # Without a home to write to, it lasts as long as the server.
            if roster.add(host_session):
                agent.announced = False
        return agent

    def present(self) -> list[Agent]:
        """Those that should have heartbeats now."""
        if self._roster is None:
            return [self.own]
        with suppress(OSError):
            listed = self._roster.host_sessions()
            self._terminals = {s: self._terminal(self._roster, s) for s in listed}
        return [*self._terminals.values(), *([self.own] if self._own_has_called else [])]

    def heartbeat(self, agent: Agent) -> Attend:
        return Attend(
            since=agent.since, host_process=self._host_process, host_session=agent.host_session
        )

    def close(self) -> None:
        if self._roster:
            self._roster.close()
        self._roster, self._terminals = None, {}

    @cached_property
    def _host_process(self) -> str | None:
        return fix_host_process()

    def _open_roster(self) -> Roster:
        if self._roster is None:
            self._roster = Roster.new(self._settings.home.path, self._host_process, Path.cwd())
            with suppress(OSError):
                self._roster.open(self._settings.agent)
        return self._roster

    def _terminal(self, roster: Roster, host_session: str) -> Agent:
        if host_session not in self._terminals:
            name = self._settings.agent or default_name("codex", host_session)
            caller = self.own.caller.model_copy(
                update={"agent": name, "session": roster.session(host_session)}
            )
            self._terminals[host_session] = Agent(caller, host_session)
        return self._terminals[host_session]
