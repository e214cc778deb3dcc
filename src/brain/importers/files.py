"""Text, JSON and JSON lines from a file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from brain.importers.found import Faulty

NOT_UTF8 = "It is not UTF-8 text. Save it as UTF-8."


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Faulty(f"It cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise Faulty(NOT_UTF8) from None


def read_text(path: Path) -> str:
    with _reading():
        return path.read_text(encoding="utf-8-sig")


def first_bytes(path: Path, size: int) -> bytes:
    with _reading(), path.open("rb") as file:
        return file.read(size)


def modified_at(path: Path) -> datetime:
    with _reading():
        return datetime.fromtimestamp(path.stat().st_mtime, UTC)


def lines_of(path: Path) -> Iterator[tuple[int, str]]:
    """Those that are not blank, numbered. Bad bytes are left to `parse`, and spoil one line."""
    with _reading(), path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                yield number, line.rstrip()


def parse(text: str) -> Any:
    try:
        with _reading():
            return json.loads(text.encode())
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " * ("\n" in text)
        raise Faulty(f"It is not valid JSON ({line}column {error.colno}: {error.msg}).") from None
    except (ValueError, RecursionError):
        raise Faulty("Its JSON is nested too deeply, or has too long a number.") from None
