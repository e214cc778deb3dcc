"""Puts a host's event to the gateway, with what only the caller's side can see."""

from pathlib import Path
from typing import Any

from brain.hooks.connection import Connection
from brain.hooks.hosts import HostEvent
from brain.workspace.files import Workspace


def ask(
    connection: Connection, workspace: Workspace, host: str, event: HostEvent, above: list[str]
) -> dict[str, Any]:
    """`above` names the processes that may be the host, the nearest first."""
    paths = [workspace.name(path) for path in event.paths[:5000]]
    arguments: dict[str, Any] = {
        "kind": event.kind,
        "hostSession": event.session,
        "hostProcesses": above,
        "oneAgentAProcess": host != "codex",
        "named": "agent" in connection.settings,
        "paths": paths,
        "text": event.text,
        "missedStart": event.missed_start,
        "autoLease": connection.settings.get("auto_lease", False),
    }
    if event.kind == "edit":
        from brain.hooks import watched

        arguments["configChanges"] = watched.copy(connection, workspace, paths)
    if event.kind == "prompt" and event.transcript:
        from brain.hooks.transcripts import context_share

        arguments["contextShare"] = context_share(Path(event.transcript), connection.settings)
    seen = workspace.look(paths, contents=event.kind == "edit")
    return connection.call(arguments, workspace, host, event.session, seen, event.facts)
