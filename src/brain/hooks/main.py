"""Reads a host's event, asks the gateway, and prints the host's answer. It always fails open."""

import hashlib
import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from brain.hooks import hosts, windows
from brain.hooks.asking import ask
from brain.hooks.connection import Connection
from brain.hooks.hosts import HostEvent
from brain.hooks.upkeep import keep_current
from brain.settings.patience import stretched
from brain.workspace import processes
from brain.workspace.files import Workspace

_DEADLINE_S = stretched(1.5)
_COLD_DEADLINE_S = stretched(4.5)
"""While the stack is on its way up. Hosts are set to allow a hook 5 s."""
_SERVER_START_S = stretched(1.0)
"""A host starts `brain mcp` beside its first hook, which waits this long for a sign of it."""
_ASKING_S = stretched(0.7)
HOSTS = ("claude-code", "codex", "git")


def main(arguments: list[str]) -> int:
    signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
    signal.setitimer(signal.ITIMER_REAL, _DEADLINE_S)
    if len(arguments) != 1 or arguments[0] not in HOSTS:
        print(f"Usage: brain hook {'|'.join(HOSTS)}", file=sys.stderr)
        return 0  # To a host, 2 would mean "block".
    try:
        if arguments[0] != "git":
            return _answer_host(arguments[0])
        from brain.hooks import commits

        return commits.guard()
    except Exception as error:  # noqa: BLE001
        print(f"brain hook: {type(error).__name__}: {error}", file=sys.stderr)
        return 0


def _answer_host(host: str) -> int:
    payload = json.loads(sys.stdin.buffer.read())
    event = hosts.read(host, payload)
    if event is None:
        return 0
    folder, connection = Path(payload.get("cwd") or Path.cwd()), Connection(os.environ)
    if size := windows.told(payload):
        windows.remember(_note(connection, "windows", event), size)
    if event.skill:
        from brain.hooks import skills

        skills.count(connection.home, event.skill, failed=event.kind == "failure")
    workspace = Workspace(folder, base=folder)
    if event.kind in ("skill", "stop"):
        keep_current(connection, workspace, event, payload.get("transcript_path"))
        return 0
    in_parent = "subagent" not in event.facts
    if in_parent:
        event = _follow_conversation(connection, event)
    pid = os.environ.get("CLAUDE_PID", "") if host == "claude-code" else ""
    process = processes.name_of(int(pid)) if pid.isdigit() else processes.host_process()
    if host == "codex":
        event = _as_terminal(event, connection.home.path, process, folder)
    reaction = ask(connection, workspace, host, event, [process] if process else [])
    if in_parent and event.kind in ("start", "prompt") and "context" in reaction:
        _note(connection, "starting", event).unlink(missing_ok=True)
    if reaction.get("reviewDue"):
        from brain.hooks import skills

        skills.refresh_report(connection.home, connection.settings.get("limits", {}), folder)
    if output := hosts.reply(payload["hook_event_name"], reaction):
        print(json.dumps(output), flush=True)
    keep_current(connection, workspace, event, payload.get("transcript_path"))
    return 0


def _note(connection: Connection, subject: str, event: HostEvent) -> Path:
    """A file in which one hook of a conversation leaves something for a later one."""
    return connection.home.path / subject / hashlib.sha256(event.session.encode()).hexdigest()


def _follow_conversation(connection: Connection, event: HostEvent) -> HostEvent:
    # `owed` is left behind if the start goes unanswered, so that the next prompt injects instead.
    owed, window = _note(connection, "starting", event), _note(connection, "windows", event)
    if event.kind == "start":
        connection.home.create()
        owed.parent.mkdir(exist_ok=True)
        owed.touch()
        _wait_for_stack(connection, _SERVER_START_S)
    elif event.kind == "prompt":
        event = event._replace(missed_start=owed.exists(), window=windows.recall(window))
        if event.missed_start:
            _wait_for_stack(connection, 0)
    elif event.kind == "end":
        owed.unlink(missing_ok=True)
        window.unlink(missing_ok=True)
    return event


def _wait_for_stack(connection: Connection, for_a_server_s: float) -> None:
    """Only while a `brain mcp` is starting it. A hook starts nothing itself."""
    from brain.settings.starting import StartingSign

    sign = StartingSign(connection.home)
    if not connection.settings.get("url") and sign.appears_within(for_a_server_s):
        spent_s = _DEADLINE_S - signal.getitimer(signal.ITIMER_REAL)[0]
        signal.setitimer(signal.ITIMER_REAL, _COLD_DEADLINE_S - spent_s)
        sign.wait_for_stack(_COLD_DEADLINE_S - spent_s - _ASKING_S)


def _as_terminal(event: HostEvent, home: Path, process: str | None, folder: Path) -> HostEvent:
    """Tells `brain mcp` that the terminal is open or has closed, and takes its name and session."""
    from brain.workspace import terminals

    with suppress(OSError):  # The gateway can still recognise a terminal that has made a call.
        if event.kind == "end":
            terminals.remove(home, event.session)
        if roster := terminals.Roster.find(home, process, folder):
            known = {"agent": roster.name(event.session), "session": roster.session(event.session)}
            if event.kind != "end":
                roster.add(event.session)
            return event._replace(facts=event.facts | known)
    return event
