"""Changes to files. All are worked out and checked before the first is made."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from brain.atomic_files import replacing
from brain.schemas.errors import Misconfigured, Unavailable


@dataclass(frozen=True)
class Change:
    summary: str
    """Starts with a verb and never quotes a file."""
    make: Callable[[], object]


@dataclass
class Plan:
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    keeps_backups: bool = True
    """If not, taking brain out of a settings file also deletes brain's copies of that file."""
    _seen: dict[Path, bytes | None] = field(default_factory=dict)

    def read(self, path: Path) -> bytes | None:
        return self._seen.setdefault(path, read(path))

    def write(self, path: Path, content: bytes, what: str, mode: int | None = None) -> None:
        """Without `mode`, a file keeps its own and a new one is private."""
        verb = "update" if path.exists() else "create"
        self.add(f"{verb} {path}: {what}", path.resolve(), partial(replace, path, content, mode))

    def back_up(self, path: Path, content: bytes, backup: Path) -> None:
        self.add(f"back up {path} as {backup}", backup, partial(replace, backup, content, 0o600))

    def delete(self, path: Path) -> None:
        if path.exists():
            self.add(f"delete {path}", path.resolve(), path.resolve().unlink)

    def add(self, summary: str, target: Path, make: Callable[[], object]) -> None:
        folder = next(parent for parent in target.parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise Misconfigured(f"Cannot write in {folder}. Nothing was changed.")
        if target.is_file() and not os.access(target, os.W_OK):
            raise Misconfigured(f"{target} is read-only. Nothing was changed.")
        self.changes.append(Change(summary, make))

    def carry_out(self) -> Iterator[Change]:
        """Makes the changes, yielding each once it is made."""
        for path, content in self._seen.items():
            if self.changes and read(path) != content:  # A running host rewrites its files.
                raise Unavailable(f"{path} changed meanwhile. Nothing was written; try again.")
        for change in self.changes:
            try:
                change.make()
            except OSError as error:
                raise Misconfigured(
                    f"Cannot {change.summary} ({error.strerror}). Mend that and run this again."
                ) from error
            yield change


def read(path: Path) -> bytes | None:
    with blaming(path), suppress(FileNotFoundError):
        return path.read_bytes()
    return None


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise Misconfigured(f"Cannot use {path}: it is not UTF-8. Nothing was changed.") from error
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise Misconfigured(f"Cannot use {path}: {cause}. Nothing was changed.") from error


def replace(path: Path, content: bytes, mode: int | None) -> None:
    path.resolve().parent.mkdir(parents=True, exist_ok=True)
    with replacing(path, mode) as file:
        file.write(content)
