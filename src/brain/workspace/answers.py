"""Answers that took a parser or git, kept on disk because each hook is a new process."""

import hashlib
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from brain.workspace import journals

Answer = TypeVar("Answer")
Stamp = tuple[int, ...]
_MOST_IN_A_FILE = 60


class Answers:
    """A question holds all that its answer depends on, so no answer is ever taken back."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, question: str) -> Any:
        file, key = self._place(question)
        return _entries(file, stamp(file)).get(key)

    def keep(self, question: str, answer: Any) -> None:
        file, key = self._place(question)
        with suppress(OSError), journals.changing(Path(file), _MOST_IN_A_FILE) as kept:
            kept[key] = answer  # A checkout may be read-only.

    def to(self, question: str, ask: Callable[[], Answer]) -> Answer:
        answer: Answer | None = self.get(question)
        if answer is None:
            answer = ask()
            self.keep(question, answer)
        return answer

    def _place(self, question: str) -> tuple[str, str]:
        key = hashlib.sha256(question.encode(errors="surrogatepass")).hexdigest()[:20]
        return f"{self._folder}/answers-{key[:2]}", key


def stamp(file: Path | str) -> Stamp:
    """Starts with the size and the time of writing. It changes whenever the file does."""
    try:
        found = os.stat(file)  # noqa: PTH116 (pathlib is slower)
    except OSError:
        return 0, 0
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino


@lru_cache(maxsize=256)
def _entries(file: str, _stamp: Stamp) -> Mapping[str, Any]:
    return journals.read(Path(file))
