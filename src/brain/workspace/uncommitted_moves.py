"""Moves that are only in the index, or that git has not been told of at all."""

import os
import posixpath
import re
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from brain.workspace.answers import Answers, Stamp, stamp
from brain.workspace.committed_moves import WITH_RENAMES, both_ways, changes_in, paths_in
from brain.workspace.git_objects import Git

_SMALL_INDEX_BYTES = 300_000
"""About 3,000 files. Past this, a plain `mv` is looked for only near the file."""
_LISTING_LASTS_S = 5
"""In a large repository, and while the file's own folder stays the same."""
_MOST_LISTED, _MOST_CANDIDATES, _MOST_COMPARED_BYTES = 2000, 200, 1_000_000
_ALIKE = 0.5


class UncommittedMoves:
    def __init__(self, git: Git, head: str | None, index: Path, answers: Answers) -> None:
        self._git, self._top, self._head = git, git.root, head
        self._index, self._index_stamp, self._answers = index, stamp(index), answers
        self._listings: dict[tuple[str, ...], list[str]] = {}

    @cached_property
    def staged(self) -> Mapping[str, Any]:
        """As `both_ways` gives them, and under `touched` the other staged paths."""

        def ask() -> dict[str, Any]:
            words = ("diff-index", "--cached", *WITH_RENAMES, "HEAD")
            pairs, touched = changes_in(self._git.run(*words) if self._head else b"")
            return both_ways(pairs) | {"touched": touched[:_MOST_CANDIDATES]}

        return self._answers.to(f"staged {self._head} {self._index_stamp}", ask)

    def touched(self, near: str) -> list[str]:
        return [*self._listed("--modified", "--others", near=near), *self.staged["touched"]]

    def untracked(self, near: str) -> list[str]:
        return self._listed("--others", near=near)

    def plainly_to(self, path: str) -> list[str]:
        """The untracked file that is most like one that is missing."""

        def ask() -> list[str]:
            old = self._last_known([path])[path]
            return _most_alike(old, {one: self._read(one) for one in new}) if old else []

        seen = self._answers.get(f"moved {self._top}/{path}")
        if seen and self._exists(seen):
            return [seen]
        new = _likeliest(self.untracked(path), path)
        stamps = [(one, stamp(self._top / one)) for one in new]
        return self._answers.to(f"to {path} {stamps} {self._head}", ask) if new else []

    def plainly_from(self, path: str) -> list[str]:
        """The missing file that is most like one that is untracked."""

        def ask() -> list[str]:
            gone = self._listed("--deleted", near=path) + self.staged["touched"]
            gone = _likeliest([one for one in gone if not self._exists(one)], path)
            found = _most_alike(self._read(path), self._last_known(gone)) if gone else []
            for one in found:  # So it is found from the other end too, however far it went.
                self._answers.keep(f"moved {self._top}/{one}", path)
            return found

        if _is_in_index(self._index, self._index_stamp, path):
            return []
        return self._answers.to(f"from {path} {stamp(self._top / path)} {self._index_stamp}", ask)

    def _last_known(self, paths: list[str]) -> dict[str, bytes]:
        old = self._git.files(f"{at}:{path}" for path in paths for at in (":0", "HEAD"))
        return {path: old[f":0:{path}"][1] or old[f"HEAD:{path}"][1] for path in paths}

    def _listed(self, *kinds: str, near: str) -> list[str]:
        def ask() -> list[str]:
            within = [] if is_small else self._folders_near(folder)
            if within and kinds == ("--deleted",):
                within.append(f":(glob)**/{_escaped(name)}")
            words = ("ls-files", "-z", "--exclude-standard", *kinds, "--", *within)
            return paths_in(self._git.run(*words))[:_MOST_LISTED]

        is_small = self._index_stamp[0] < _SMALL_INDEX_BYTES
        folder, name = posixpath.split(near)
        asked = kinds if is_small else (*kinds, near if kinds == ("--deleted",) else folder)
        if asked not in self._listings:
            when = (self._index_stamp, stamp(self._top / folder), time.time() // _LISTING_LASTS_S)
            self._listings[asked] = ask() if is_small else self._answers.to(f"{asked} {when}", ask)
        return self._listings[asked]

    def _folders_near(self, folder: str) -> list[str]:
        """It and those above it, and the folders in these that are newer than the index."""
        found = [f":(glob){_escaped(folder)}/*" if folder else ":(glob)*"]
        with suppress(OSError), os.scandir(self._top / folder) as entries:
            found += [
                f":(literal){posixpath.join(folder, entry.name)}/"
                for entry in entries
                if entry.is_dir(follow_symlinks=False)
                and entry.name != ".git"
                and entry.stat().st_ctime_ns >= self._index_stamp[1]
            ][:20]
        return found + self._folders_near(posixpath.dirname(folder)) if folder else found

    def _exists(self, path: str) -> bool:
        return os.path.lexists(f"{self._top}/{path}")

    def _read(self, path: str) -> bytes:
        file = self._top / path
        with suppress(OSError):
            if file.is_file() and file.stat().st_size <= _MOST_COMPARED_BYTES:
                return file.read_bytes()
        return b""


@lru_cache(maxsize=4096)
def _is_in_index(file: Path, at: Stamp, path: str) -> bool:
    """An entry ends with its path's length and the path. A wrong "no" only costs a run of git."""
    name = os.fsencode(path)
    return bytes([len(name) % 256]) + name + b"\0" in _index(file, at)


@lru_cache(maxsize=1)
def _index(file: Path, at: Stamp) -> bytes:
    return file.read_bytes() if at[0] else b""


def _escaped(path: str) -> str:
    return re.sub(r"[][*?\\]", r"\\\g<0>", path)


def _likeliest(paths: list[str], other: str) -> list[str]:
    """Those whose names end most like the other's."""
    printable = (path for path in dict.fromkeys(paths) if path.isprintable())
    ranked = sorted(printable, key=lambda p: -len(posixpath.commonprefix([p[::-1], other[::-1]])))
    return ranked[:_MOST_CANDIDATES]


def _most_alike(content: bytes, others: Mapping[str, bytes]) -> list[str]:
    """The one with most of its pairs of words in common, which a new layout leaves alone."""

    def pairs(text: bytes) -> Counter[tuple[bytes, bytes]]:
        return Counter(pairwise([b"", *re.findall(rb"[\w\x80-\xff]+", text)]))

    if same := [path for path, other in others.items() if other and other == content]:
        return same[:1]
    own, shares = pairs(content), {}
    sized = [
        path for path, other in others.items() if len(content) / 4 < len(other) < len(content) * 4
    ]
    for path in sized[:30]:
        theirs = pairs(others[path])
        shares[path] = 2 * (own & theirs).total() / max(1, own.total() + theirs.total())
    best = max(shares, key=shares.__getitem__, default=None)
    return [best] if best and shares[best] >= _ALIKE else []
