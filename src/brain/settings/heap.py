"""When garbage is collected, and when freed memory goes back to the system."""

import asyncio
import ctypes
import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager

_PAUSE_S = 5
_WORK_S = 0.2
"""CPU time. A pause takes less, and so does work that is not worth a release."""


@contextmanager
def without_collections() -> Iterator[None]:
    """For a large import. Walking what it makes, then and at exit, adds half to torch's time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def release_memory() -> None:
    """glibc keeps what a large call or an unloaded model has freed, unless asked."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


async def release_in_pauses() -> None:
    """A process would otherwise stay as large as its largest call has made it."""
    released_at = before = 0.0
    while True:
        await asyncio.sleep(_PAUSE_S)
        now = time.process_time()
        if now - before < _WORK_S < now - released_at:
            release_memory()
            released_at = now
        before = now
