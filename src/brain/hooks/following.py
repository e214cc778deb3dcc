"""At a conversation's start, has what the folder stored before it was a repository brought in."""

import json

from brain.hooks.connection import Connection
from brain.workspace.files import Workspace
from brain.workspace.reported import Reported


def catch_up(connection: Connection, workspace: Workspace) -> None:
    """`brain mcp` does the same, but perhaps only after the injection."""
    settings = connection.settings
    reported = Reported(connection.home.path, settings.get("url"), settings.get("token"))
    caller = {"project": workspace.project, "agent": "hook", "session": "hook-git"}
    for report in reported.due(workspace):
        reply = json.loads(connection.send("follow", report.arguments, caller)())
        if reply.get("remarks") == [] or reply.get("code") == "forbidden":
            reported.done(report)
