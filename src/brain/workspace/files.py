"""One name for each file, however it is spelled, and what is there."""

import hashlib
import os
import re
import stat
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from brain.schemas.paths import FILE, FOLDER, tidy
from brain.workspace.branches import branch_in
from brain.workspace.project import git_folder, own_git_folder, repository_root

_MAX_HASHED_BYTES = 10_000_000


class Workspace:
    """The caller's checkout. Relative paths start from `base`: its top, unless given."""

    def __init__(self, folder: Path, *, base: Path | None = None) -> None:
        self.root = repository_root(folder)
        self._base, self._top = f"{base or self.root}/", f"{self.root}/".replace("//", "/")

    def name(self, path: str) -> str:
        """Relative to the repository, or absolute outside it, with links followed."""
        tidied = tidy(os.path.expanduser(path))  # noqa: PTH111
        if tidied[1:3] == ":/":
            return tidied
        # Plain strings: pathlib shows in the time that a lease takes.
        real = os.path.realpath(tidied if tidied.startswith("/") else self._base + tidied)
        return tidy(f"{real}/".removeprefix(self._top) or ".")

    @property
    def branch(self) -> str | None:
        """As it is now, for people to read: see `branch_in`."""
        return branch_in(own_git_folder(self.root))

    @property
    def folds_case(self) -> bool:
        """Git has probed the file system, and noted the answer."""
        config = (git_folder(self.root) or self.root / ".git") / "config"
        if not config.is_file():
            return self.root.name != self.root.name.swapcase() and _is_same(self.root)
        return bool(re.search(rb"(?im)^\s*ignorecase\s*=\s*true", config.read_bytes()))

    def look(self, names: Iterable[str], *, contents: bool) -> dict[str, str]:
        """What is at each name that exists: a folder, or a file and perhaps its content's hash."""
        seen = {}
        for name in names:
            for spelling in dict.fromkeys((name, unicodedata.normalize("NFD", name))):
                if found := _look(self.root / spelling, contents):
                    seen[name] = found
                    break
        return seen


def _is_same(folder: Path) -> bool:
    other = folder.with_name(folder.name.swapcase())
    return other.exists() and other.samefile(folder)


def _look(path: Path, contents: bool) -> str | None:
    try:
        found = path.stat()
        if stat.S_ISDIR(found.st_mode):
            return FOLDER
        if not (contents and stat.S_ISREG(found.st_mode)):
            return FILE
        if found.st_size > _MAX_HASHED_BYTES:
            return f"{found.st_size} bytes"
        # Line ends are left out, so that checkouts on different systems agree.
        return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:16]
    except OSError:
        return None
