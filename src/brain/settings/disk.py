"""Tells a full disk from other failures, which is seldom what a library or a server calls it."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from brain.schemas.errors import DiskFull

MB = 1_000_000
FULL_BELOW = 20 * MB
"""Postgres extends its log 16 MiB at a time, and stops altogether if it cannot."""
_ERRORS = (errno.ENOSPC, errno.EDQUOT)


def free_bytes(folder: Path) -> int | None:
    """For an ordinary user, on the disk that holds `folder` or would. None if it does not say."""
    for place in (folder, *folder.parents):
        try:
            found = os.statvfs(place)
        except OSError:
            continue
        if found.f_files and not found.f_favail:
            return 0  # There may be room, but not for another file.
        return found.f_bavail * found.f_frsize if found.f_blocks else None
    return None


def shortage(folder: Path, needed: int = FULL_BELOW) -> DiskFull | None:
    free = free_bytes(folder)
    if free is None or free >= needed:
        return None
    return full(folder, f" ({free // MB} MB free, {needed // MB} MB needed)")


def require(folder: Path, needed: int = FULL_BELOW) -> None:
    if error := shortage(folder, needed):
        raise error


def full(folder: Path | str, detail: str = "") -> DiskFull:
    return DiskFull(f"The disk that holds {folder} is full{detail}. Free some space on it.")


def is_no_space(failure: BaseException | str) -> bool:
    """Also by the system's words for it, which is all that Rust and other processes pass on."""
    if isinstance(failure, OSError) and failure.errno in _ERRORS:
        return True
    return any(os.strerror(number) in str(failure) for number in _ERRORS)


@contextmanager
def writing_to(folder: Path | str) -> Iterator[None]:
    """Raises DiskFull for a write that finds no space."""
    try:
        yield
    except OSError as error:
        if is_no_space(error):
            raise full(folder) from error
        raise
