"""How the commands that go to Postgres themselves reach it."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

from brain.cli.running import install_servers, say
from brain.schemas.errors import Unavailable
from brain.schemas.tool import Queue
from brain.settings import disk
from brain.settings.model import Settings
from brain.settings.sleep import Sleep
from brain.store.database import for_upkeep
from brain.supervisor import pausing
from brain.supervisor.stack import Stack

_PATIENCE_S = 60


def with_the_stacks_servers(settings: Settings) -> Settings:
    """The settings that the local stack runs with, unless the caller names a database itself."""
    return settings if settings.database_url else Stack(settings).settings_in_force()


async def until_postgres_answers(settings: Settings) -> None:
    """The local stack is started for the embedded one. A stack that runs is left as it is."""
    if settings.database_url:
        return
    stack = Stack(settings)
    Sleep(settings.home).note_use()
    if stack.asleep() or not stack.supervised():
        install_servers(settings)
        stack.start(say)
    since = time.monotonic()
    while True:
        try:
            async with for_upkeep(settings.postgres_address):
                return
        except Unavailable as error:
            stack.raise_failure()
            Sleep(settings.home).note_use()
            if not stack.supervised() or time.monotonic() - since > _PATIENCE_S:
                raise disk.shortage(settings.home.path) or error from None
        await asyncio.sleep(0.1)


@contextmanager
def without_workers(settings: Settings) -> Iterator[None]:
    """Meanwhile the local stack has its servers and no workers, and calls wait in their queues.

    It is started unless the database is the user's own and no stack is running or asleep.
    """
    stack = Stack(settings)
    settings.home.create()
    with pausing.paused(settings.home):
        Sleep(settings.home).note_use()
        if not settings.database_url or stack.lineage():
            install_servers(settings)
            stack.start(say)
            deadline = time.monotonic() + _PATIENCE_S
            while not _has_no_workers(stack):
                stack.raise_failure()
                if time.monotonic() > deadline:
                    raise Unavailable(
                        "The local workers did not stop. See `brain logs supervisor`."
                    )
                time.sleep(0.1)
        try:
            yield
        finally:
            Sleep(settings.home).note_use()


def _has_no_workers(stack: Stack) -> bool:
    state, running = stack.supervised(), {process.name for process in stack.processes()}
    return bool(state and state.phase == "running" and running.isdisjoint(Queue))
