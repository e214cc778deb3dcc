"""The supervisor process. One runs for each home, however many are started at once."""

import fcntl
import logging
import os
import sys
import time
from contextlib import suppress

import psutil

from brain.schemas.errors import BrainError
from brain.settings import logs, model
from brain.settings.home import Home
from brain.settings.lineage import is_earlier
from brain.settings.model import Settings
from brain.settings.sleep import Sleep
from brain.supervisor.stack import Stack
from brain.supervisor.state import State
from brain.supervisor.supervising import Supervisor

log = logging.getLogger("brain.supervisor")
_HAND_OVER_S = 60


def supervise(settings: Settings) -> None:
    Supervisor(settings).run()


def _take_lock(home: Home) -> bool:
    """It waits for a supervisor that is falling asleep, and ends one of an earlier release."""
    lock = os.open(home.lock, os.O_CREAT | os.O_RDWR, 0o600)
    deadline = time.monotonic() + _HAND_OVER_S
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        state = State.read(home)
        if state and is_earlier(state.version):
            if state.phase == "running" and (earlier := state.supervisor.find()):
                with suppress(psutil.Error):
                    earlier.kill()  # Asked to stop, it would take Redis and the leases with it.
        elif not Sleep(home).is_asleep():
            break
        time.sleep(0.01)
    return False


def _upgrade(stack: Stack) -> None:
    try:
        if stack.of_earlier_release():
            stack.start(log.info)
    except BrainError as error:
        log.error("%s", error)


def main() -> None:
    """Hooks give `--wake` or `--upgrade`, neither of which starts a stack that is down."""
    settings = model.load()
    logs.configure(settings.log_level)
    if "--upgrade" in sys.argv:
        _upgrade(Stack(settings))
        return
    if not _take_lock(settings.home):
        return
    wanted = "--wake" not in sys.argv or Sleep(settings.home).is_asleep()
    # Hosts end the whole process tree of an MCP server, and the stack has other users.
    if wanted and os.fork() == 0:
        log.info("Starting")
        supervise(settings)


if __name__ == "__main__":
    main()
