"""Replaces a file in one step, once the new content is complete and on the disk."""

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path, mode: int | None = None) -> Iterator[BinaryIO]:
    """Through a symbolic link, not over it. Without `mode`, it keeps its own or is private."""
    target = path.resolve()
    descriptor, temporary = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            if target.exists():
                old = target.stat()
                mode = mode or stat.S_IMODE(old.st_mode)
                with suppress(PermissionError):  # Only root may give a file away.
                    os.fchown(descriptor, old.st_uid, old.st_gid)
            os.fchmod(descriptor, 0o600 if mode is None else mode)
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(temporary).replace(target)
    finally:
        Path(temporary).unlink(missing_ok=True)
