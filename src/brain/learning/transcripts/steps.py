"""What happens in a session, in terms that are the same for every host."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from brain.schemas.episodes import Source
from brain.schemas.fields import Json


class Position(NamedTuple):
    """The start of a line."""

    offset: int = 0
    line: int = 1


class Asked(NamedTuple):
    """It starts a turn."""

    id: str
    """The host's, which a copy in a forked session keeps."""
    at: datetime
    text: str
    by: Literal["user", "refusing user", "other"]
    session: str
    branch: str
    folder: str
    start: Position
    """Where reading must start for this step to be seen as it is."""


class Ran(NamedTuple):
    """A command that was refused or interrupted is no step."""

    command: str
    failed: bool
    output: str
    folder: str
    ended: bool = True
    """Not if it went on in the background."""


class Edited(NamedTuple):
    path: str
    folder: str


class Said(NamedTuple):
    text: str
    final: bool
    folder: str


Step = Asked | Ran | Edited | Said


class Opening(NamedTuple):
    """Where a session started, and what may tie a folder that is gone to its repository."""

    folder: str
    worktree_of: str = ""
    commit: str = ""
    branch: str = ""
    parent: str = ""
    """Of a subagent: the name of the transcript that started it."""


class Reader(Protocol):
    """Of one transcript. A record with values of the wrong type raises one of `MALFORMED`."""

    source: Source
    bookkeeping: re.Pattern[bytes]
    """Matches the start of lines that are not worth parsing."""

    def __init__(self, path: Path, opening: Opening) -> None: ...

    @staticmethod
    def folders(environment: Mapping[str, str]) -> list[Path]:
        """Those that hold the host's transcripts, at any depth."""

    @staticmethod
    def name(path: str) -> str:
        """It stays when the host moves the file."""

    @staticmethod
    def may_be_of(path: Path, top: str) -> bool:
        """As far as its path tells, whether the session started in that work tree."""

    @staticmethod
    def opening(path: Path, record: Json) -> Opening | None: ...

    def steps(self, record: Json, position: Position) -> Iterator[Step]: ...


MALFORMED = (TypeError, ValueError, LookupError, AttributeError)
_TEXT_BLOCKS = ("text", "Text", "input_text", "output_text", None)


def text(value: Any) -> str:
    if value is not None and not isinstance(value, str):
        raise TypeError(value)
    return value or ""


def texts(content: Any) -> list[str]:
    """Of a message, which is a string or a list of blocks."""
    if not isinstance(content, list):
        return [text(content)]
    return [text(block["text"]) for block in content if block.get("type") in _TEXT_BLOCKS]


def moment(value: Any) -> datetime:
    at = datetime.fromisoformat(value)
    if not 1970 <= at.year <= 9000:
        raise ValueError(value)
    return at


def home_folder(environment: Mapping[str, str], variable: str, default: str) -> Path:
    return Path(environment.get(variable) or f"~/{default}").expanduser()
