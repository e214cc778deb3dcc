"""Lists a work tree's files as they are now, each with a key that changes when it does."""

import os
import stat
import time
from pathlib import Path

from brain.workspace.answers import stamp
from brain.workspace.git_objects import Git

_LISTING = ("ls-files", "-z", "-t", "--stage", "--cached", "--modified", "--others")
_REGULAR = "100"
"""How git's mode starts for what is neither a link nor a submodule."""


class CodeFiles:
    """Those that git tracks or would add, without the deleted and those outside a sparse cone."""

    def __init__(self, root: Path, deadline: float) -> None:
        self._root, self._listed_ns = root, time.time_ns()
        self.keys: dict[str, str] = {}
        """By path. An unchanged file's has its blob's id, so work trees share what is indexed."""
        changed = set()
        output = Git(root, deadline).run(*_LISTING, "--exclude-standard")
        for entry in output.decode(errors="replace").split("\0")[:-1]:
            facts, _, path = entry.partition("\t")
            if entry[0] == "H" and facts.startswith(_REGULAR, 2):
                self.keys[path] = f"{facts[9:25]} {path}"
            elif entry[0] in "CM?":
                changed.add(entry[2:] if entry[0] == "?" else path)
        for path in changed:
            self.keys.pop(path, None)
            if self._status(path):
                self.keys[path] = f"{stamp(f'{root}/{path}')} {path}"
        for path in [path for path in self.keys if "\ufffd" in path]:  # No reply could name it.
            del self.keys[path]

    def content(self, path: str, most_bytes: int) -> bytes | None:
        """Empty if it is larger or unreadable. None if it has been written since it got its key."""
        try:
            before = self._status(path)
            is_wanted = before and before.st_size <= most_bytes
            content = (self._root / path).read_bytes() if is_wanted else b""
        except OSError:
            return b""
        after = self._status(path)
        return None if after and self._listed_ns < after.st_ctime_ns <= time.time_ns() else content

    def _status(self, path: str) -> os.stat_result | None:
        try:
            found = os.lstat(f"{self._root}/{path}")
        except OSError:
            return None
        return found if stat.S_ISREG(found.st_mode) else None
