"""Keeps redacted copies of configuration files from before each edit."""

import hashlib
import time
from fnmatch import fnmatch
from pathlib import Path

from brain.hooks.connection import Connection
from brain.settings.sources import WATCHED
from brain.workspace.files import Workspace

_KEPT = 5
_MAX_BYTES = 500_000


def copy(connection: Connection, workspace: Workspace, names: list[str]) -> list[str]:
    """Returns a line for the working buffer about each file that was copied."""
    patterns = connection.settings.get("watch", WATCHED)
    if isinstance(patterns, str):
        patterns = [pattern.strip(" []\"'") for pattern in patterns.split(",")]
    lines = []
    for name in names:
        path = workspace.file(name)
        watched = any(
            fnmatch(spelling, p) for p in patterns for spelling in (name, path.name, str(path))
        )
        if watched and path.is_file() and path.stat().st_size <= _MAX_BYTES:
            digest = hashlib.sha256(bytes(path)).hexdigest()[:8]
            if kept := _keep(
                path, connection.home.path / "config-copies" / f"{path.name}-{digest}"
            ):
                lines.append(f"Editing the configuration file {name}. Its earlier state: {kept}")
    return lines


def _keep(path: Path, folder: Path) -> Path | None:
    """None if the last copy is the same."""
    from brain.core.redaction import redact

    content = redact(path.read_bytes().decode(errors="replace"))[0].encode()
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(exist_ok=True)
    earlier = sorted(folder.iterdir())
    if earlier and earlier[-1].read_bytes() == content:
        return None
    kept = folder / str(time.time_ns() // 1_000_000)
    kept.write_bytes(content)
    for old in earlier[: 1 - _KEPT]:
        old.unlink(missing_ok=True)
    return kept
