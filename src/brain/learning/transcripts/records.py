"""Reads a file of JSON lines from any line on, in bounded memory."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from brain.learning.transcripts.steps import Position
from brain.schemas.fields import Json

MOST_LINE_BYTES = 16_000_000
_HEAD_BYTES = 400


class Line(NamedTuple):
    position: Position
    record: Json | None
    fault: str = ""
    """Why it has no record."""


def lines(file: BinaryIO, start: Position, bookkeeping: re.Pattern[bytes]) -> Iterator[Line]:
    """Without blank lines, and those whose start `bookkeeping` matches."""
    offset, number = file.seek(start.offset), start.line
    while line := file.readline(MOST_LINE_BYTES):
        position, size, end = Position(offset, number), len(line), line
        while len(end) == MOST_LINE_BYTES and not end.endswith(b"\n"):
            size += len(end := file.readline(MOST_LINE_BYTES))
        offset, number, whole = offset + size, number + 1, end.endswith(b"\n")
        if bookkeeping.match(line, 0, _HEAD_BYTES) and end.endswith((b"}\n", b"}\r\n")):
            continue
        if size > MOST_LINE_BYTES:
            yield Line(position, None, f"It has {size:,} bytes, over {MOST_LINE_BYTES:,}.")
        elif (record := _parsed(line)) is not None:
            yield Line(position, record)
        elif line.removeprefix(codecs.BOM_UTF8).strip():
            cut = "It is incomplete, and will be read when it is whole."
            yield Line(position, None, "It is not a JSON object." if whole else cut)
        if not whole:  # What a host writes meanwhile is the rest of this line.
            return


def _parsed(line: bytes) -> Json | None:
    try:
        text = line.removeprefix(codecs.BOM_UTF8).decode(errors="replace")
        record = _DECODER.decode(text)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


_DECODER = json.JSONDecoder(strict=False)
