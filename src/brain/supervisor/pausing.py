"""A lock that keeps the local workers stopped while its holder has the database to itself."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from brain.settings.home import Home


@contextmanager
def _opened(home: Home) -> Iterator[int]:
    descriptor = os.open(home.path / "paused.lock", os.O_CREAT | os.O_RDWR, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def paused(home: Home) -> Iterator[None]:
    """Waits for any other holder. It ends with its holder, so a kill brings the workers back."""
    with _opened(home) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def workers_allowed(home: Home) -> Iterator[bool]:
    """For the supervisor. If they are, no pause begins until it has recorded those it starts."""
    with ExitStack() as held:
        allowed = True
        with suppress(OSError):  # Nobody can hold a lock that cannot be made.
            try:
                fcntl.flock(held.enter_context(_opened(home)), fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                allowed = False
        yield allowed
