"""Reads one transcript from where its bookmark says, and gives its turns and its next bookmark."""

import hashlib
import json
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from brain.core.private_spans import Echoes
from brain.learning.sending import Bookmark, Item, Unreadable
from brain.learning.transcripts.records import Line, lines
from brain.learning.transcripts.steps import MALFORMED, Asked, Opening, Position, Reader, Step
from brain.learning.transcripts.territory import Territory
from brain.learning.transcripts.turns import Turns, private_words

_OPENING_LINES = 200
_CHECKED_BYTES = 200
_MOST_PRIVATE_LINES = 5000


class Transcript(NamedTuple):
    host: type[Reader]
    path: str
    key: str
    """Of its bookmark."""
    state: str
    """Its size and time, which change when it does."""


def key_of(host: type[Reader], name: str) -> str:
    return f"{host.source}:{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:24]}"


class Place(NamedTuple):
    """What a bookmark holds: numbers only, since it may be stored on a team's gateway."""

    state: str = ""
    """The transcript's, if it has been read to its end."""
    start: Position = Position()
    turn: int = 0
    """The offset of the open turn. Those before it are read only for their open failures."""
    end: int = 0
    check: str = ""
    """Of the bytes before `end`. If they change, the file has been written anew."""
    private: tuple[int, ...] = ()
    """The offsets of the lines with private spans."""

    @classmethod
    def parse(cls, bookmark: str | None) -> "Place":
        if bookmark is None:
            return cls()
        state, start, turn, end, check, private = json.loads(bookmark)
        return cls(state, Position(*start), turn, end, check, tuple(private))


def opening_of(transcript: Transcript) -> Opening | None:
    """Reads no further than the first line that names a folder."""
    path = Path(transcript.path)
    with path.open("rb") as file:
        for line in islice(lines(file, Position(), transcript.host.bookkeeping), _OPENING_LINES):
            try:
                if line.record and (opening := transcript.host.opening(path, line.record)):
                    return opening
            except MALFORMED:
                continue  # It is counted when the transcript is read.
    return None


def recall_private(transcript: Transcript, place: Place, echoes: Echoes) -> None:
    """Reads again the lines with private spans, whose words are in no bookmark."""
    if not place.private:
        return
    path = Path(transcript.path)
    with path.open("rb") as file:
        for offset in place.private:
            reader = transcript.host(path, Opening(""))
            for line in islice(lines(file, Position(offset), reader.bookkeeping), 1):
                for step in _steps(reader, line) or ():
                    echoes.add(private_words(step))


class Reading:
    def __init__(self, transcript: Transcript, place: Place) -> None:
        self._transcript, self.place = transcript, place

    def items(self, opening: Opening, territory: Territory, echoes: Echoes) -> Iterator[Item]:
        transcript, path = self._transcript, Path(self._transcript.path)
        with path.open("rb") as file:
            if self.place.check != _check(file, self.place.end):
                self.place = Place()
            recall_private(transcript, self.place, echoes)
            before, private = self.place, set(self.place.private)
            reader = transcript.host(path, opening)
            turns, turn = Turns(reader.source, territory, echoes), -1
            for line in lines(file, before.start, reader.bookkeeping):
                offset, steps = line.position.offset, _steps(reader, line)
                if steps is None and offset >= before.end:
                    reason = line.fault or "A value in it is missing, or of the wrong type."
                    yield Unreadable(f"{path}:{line.position.line}", reason)
                for step in steps or ():
                    if isinstance(step, Asked):
                        if turn >= before.turn and (episode := turns.episode()):
                            yield episode
                        turns.start(step)
                        if (turn := offset) > before.turn:
                            yield self._bookmark(file, "", turns.needed_from, turn, turn, private)
                    if words := private_words(step):
                        echoes.add(words)
                        private.add(offset)
                    if not isinstance(step, Asked):
                        turns.take(step)
            if turn >= before.turn and (episode := turns.episode()):
                yield episode
            turn, end = max(turn, before.turn), file.tell()
            yield self._bookmark(file, transcript.state, turns.needed_from, turn, end, private)

    def _bookmark(
        self, file: BinaryIO, state: str, start: Position, turn: int, end: int, private: set[int]
    ) -> Bookmark:
        offsets = tuple(sorted(private)[-_MOST_PRIVATE_LINES:])
        self.place = Place(state, start, turn, end, _check(file, end), offsets)
        return Bookmark(self._transcript.key, json.dumps(self.place, separators=(",", ":")))


def _steps(reader: Reader, line: Line) -> list[Step] | None:
    """None if the line cannot be read."""
    try:
        return None if line.record is None else list(reader.steps(line.record, line.position))
    except MALFORMED:
        return None


def _check(file: BinaryIO, end: int) -> str:
    start = max(0, end - _CHECKED_BYTES)
    found = os.pread(file.fileno(), end - start, start)
    return hashlib.sha256(found).hexdigest()[:4] if end else ""
