"""Small JSON files that several processes on the caller's side keep together."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Entries = dict[str, Any]


def read(path: Path) -> Entries:
    """Empty if it is missing or damaged: all that a journal holds can be done without."""
    try:
        entries = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return entries if isinstance(entries, dict) else {}


@contextmanager
def changing(path: Path, most: int) -> Iterator[Entries]:
    """Keeps the last `most` entries. The block holds a lock, so it must not run git."""
    path.parent.mkdir(parents=True, exist_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        entries = read(path)
        yield entries
        if entries:
            draft = path.with_name(".draft")
            draft.write_text(json.dumps(dict(list(entries.items())[-most:])), encoding="ascii")
            draft.replace(path)
        else:
            path.unlink(missing_ok=True)
    finally:
        os.close(folder)
