"""Runs `brain` commands in forks of this process, which share the modules that it has imported.

That saves each of them about 30 MB, and a second of start-up. It is for Linux alone: on macOS,
the system libraries that numpy and psutil use may not be called in a fork.
"""

import ctypes
import gc
import os
import runpy
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NoReturn

from brain.settings.heap import without_collections
from brain.settings.logs import log_failure


class Forker:
    def __init__(self, load: Callable[[], None]) -> None:
        """`load` imports and builds what the forks are to share."""
        self._imported = _import(load) if sys.platform == "linux" else {}

    def of(self, words: Sequence[str]) -> Callable[[int], int | None]:
        """A `Program.fork` for the command `brain WORDS`."""
        return partial(self._fork, words)

    def _fork(self, words: Sequence[str], output: int) -> int | None:
        # Old modules must not meet the SQL and the migrations of a release installed since.
        current = self._imported and _versions(self._imported) == self._imported
        if not current or threading.active_count() > 1:  # A thread's locks would stay locked.
            return None
        gc.freeze()  # A collection writes to each object that it visits, which copies its page.
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            if pid := os.fork():
                return pid
            _run(words, output)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _import(load: Callable[[], None]) -> dict[str, int | None]:
    """Returns the version of each file that is now imported, or none if an import failed."""
    try:
        with without_collections():
            load()
    except Exception as error:  # noqa: BLE001 (the workers that need no such module still start)
        log_failure("Importing the workers", error)
        return {}
    files = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
    return _versions(filter(None, files))


def _versions(files: Iterable[str]) -> dict[str, int | None]:
    def version(file: str) -> int | None:
        try:
            return Path(file).stat().st_mtime_ns
        except OSError:
            return None

    return {file: version(file) for file in files}


def _run(words: Sequence[str], output: int) -> NoReturn:
    """In the child, which must never return into its parent's code."""
    status = 1
    try:
        _leave_parent(output)
        sys.argv = ["brain", *words]
        _show_in_ps(sys.argv)
        runpy.run_module("brain", run_name="__main__")
    except SystemExit as ended:
        status = ended.code if isinstance(ended.code, int) else int(ended.code is not None)
    except BaseException:  # noqa: BLE001
        traceback.print_exc()
    finally:
        os._exit(status)


def _leave_parent(output: int) -> None:
    """Gives up what a new program would not have, above all the supervisor's lock."""
    os.dup2(output, 1)
    os.dup2(output, 2)
    for descriptor in (int(entry.name) for entry in list(Path("/proc/self/fd").iterdir())):
        if descriptor > 2:
            os.closerange(descriptor, descriptor + 1)  # Silent about the listing's own.
    signal.set_wakeup_fd(-1)
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())


def _show_in_ps(words: Sequence[str]) -> None:
    """Overwrites the command line where the kernel reads it. Python has its own copy."""
    fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    start, end = int(fields[45]), int(fields[46])  # proc(5)'s arg_start and arg_end
    line = "\0".join(words).encode()[: end - start - 1]
    ctypes.memmove(start, line.ljust(end - start, b"\0"), end - start)
