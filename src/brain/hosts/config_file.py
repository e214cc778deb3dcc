"""A settings file that brain shares with its user, and the two backups beside it.

`NAME.before-brain` is the file before brain went in. It is also how uninstalling knows what was
there, whichever BRAIN_HOME is set by then. `NAME.brain-backup` is the file before a later change.
"""

import codecs
from pathlib import Path
from typing import Protocol

from brain.hosts import jsontree
from brain.hosts.changes import Plan, blaming, read


class Part(Protocol):
    """What brain keeps in one file. Each method raises ValueError for a file it cannot use."""

    @property
    def path(self) -> Path: ...

    def is_in(self, text: str) -> bool: ...

    def taken_from(self, text: str, origin: str) -> str: ...


class ConfigFile:
    def __init__(self, part: Part, plan: Plan) -> None:
        self._part, self._plan, self._path = part, plan, part.path
        self._origin = self._path.with_name(f"{self._path.name}.before-brain")
        self._backup = self._path.with_name(f"{self._path.name}.brain-backup")
        self._content = plan.read(self._path)
        with blaming(self._path):
            self.text = self._decode(self._content)
            self.installed = part.is_in(self.text)

    def install(self, text: str, what: str, mode: int | None = None) -> None:
        if text == self.text:
            return
        if self._content is None:
            self._plan.delete(self._origin)
        else:
            backup = self._backup if self.installed else self._origin
            self._plan.back_up(self._path, self._content, backup)
        self._plan.write(self._path, self._encode(text), what, mode)

    def uninstall(self, what: str) -> None:
        if self._content is not None and self.installed:
            self._take_out(self._content, what)
        elif not self._plan.keeps_backups:
            self._plan.delete(self._origin)
        if not self._plan.keeps_backups:
            self._plan.delete(self._backup)

    def _take_out(self, content: bytes, what: str) -> None:
        saved, origin = read(self._origin), self.origin()
        with blaming(self._path):
            text = self._part.taken_from(self.text, origin)
        if text != origin:
            if self._plan.keeps_backups:
                self._plan.back_up(self._path, content, self._backup)
            self._plan.write(self._path, self._encode(text), f"remove {what}")
            if not self._plan.keeps_backups:
                self._plan.delete(self._origin)
        elif saved is None:
            self._plan.delete(self._path)
        else:
            self._plan.write(self._path, saved, f"remove {what}")
            self._plan.delete(self._origin)

    def origin(self) -> str:
        """The text before brain went in."""
        with blaming(self._origin):
            text = self._decode(read(self._origin))
            self._part.is_in(text)  # Checks the shape.
        return text

    def _decode(self, content: bytes | None) -> str:
        text = (content or b"").decode("utf-8-sig")
        if self._path.suffix == ".toml":
            return text
        if jsontree.skip(text, 0) < len(text):
            return text
        return text + ("\n" if text and not text.endswith("\n") else "") + "{}\n"

    def _encode(self, text: str) -> bytes:
        had_mark = (self._content or b"").startswith(codecs.BOM_UTF8)
        with blaming(self._path):
            return text.encode("utf-8-sig" if had_mark else "utf-8")
