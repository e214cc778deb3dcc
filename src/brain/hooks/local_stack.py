"""What a hook does for the local stack: wake it, or have it upgraded. It starts no other."""

import json
import os
from contextlib import suppress

from brain.hooks.connection import Connection
from brain.settings.lineage import is_earlier, is_later
from brain.settings.sleep import Sleep
from brain.settings.starting import StartingSign, spawn_supervisor


def is_asleep(connection: Connection) -> bool:
    return not connection.settings.get("url") and Sleep(connection.home).is_asleep()


def wake(connection: Connection) -> bool:
    """Counts as a use. Returns at once, with whether the stack is now on its way up."""
    if connection.settings.get("url"):
        return False
    sleep = Sleep(connection.home)
    sleep.note_use()
    if (lineage := sleep.lineage()) and not is_later(lineage.version):
        spawn_supervisor(connection.home, lineage.over(os.environ), "--wake")
        return True
    return StartingSign(connection.home).is_shown()


def upgrade(connection: Connection) -> None:
    """In the background, once the stack has answered this hook."""
    if not connection.settings.get("url"):
        with suppress(OSError, ValueError):
            if is_earlier(json.loads(connection.home.state.read_bytes()).get("version")):
                spawn_supervisor(connection.home, os.environ, "--upgrade")
