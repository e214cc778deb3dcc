"""Anchors the parts of an imported note to the sections that they come from."""

from pathlib import Path

from brain.schemas.fields import Json
from brain.workspace.files import look_at
from brain.workspace.outlines import OPENING, Outline, section_fingerprint


class Source:
    def __init__(self, path: Path, name: str) -> None:
        self._name, self._hash = name, look_at({name: str(path)}, contents=True).get(name, "")
        self._headings = Outline(path, self._hash).sections() if self._hash else {}

    def anchors(self, body: str, *, is_whole: bool) -> list[Json]:
        """`is_whole` says that the file is stored as one memory, whatever sections it has."""
        headings, own = self._headings, section_fingerprint(body)
        if own in headings:
            marks = [own]
        else:  # It has a description from the front matter before it.
            marks = [m for m, heading in headings.items() if is_whole or heading == OPENING]
        shared = {"path": self._name, "hash": self._hash}
        return [shared | {"symbol": headings[mark], "fingerprint": mark} for mark in marks]
