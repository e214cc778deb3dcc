"""Where files have moved to, and where from: in commits, in the index, and by a plain `mv`."""

import hashlib
import os
import posixpath
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from brain.workspace import journals
from brain.workspace.git_objects import Git
from brain.workspace.project import git_folder, own_git_folder
from brain.workspace.refs import commits_of

_PATIENCE_S = 1.0
_BACKLOG_S = 0.02
"""How long one call goes on reading older commits. The next call continues."""
_MOST_COMMITS, _COMMITS_AT_ONCE, _MOST_RENAMES = 1000, 50, 20_000
_SMALL_INDEX_BYTES = 300_000
"""About 3,000 files. Past this, uncommitted moves are looked for only near the file."""
_LISTING_LASTS_S = 5
"""In a large repository."""
_MOST_CANDIDATES, _MOST_COMPARED_BYTES, _MOST_STEPS = 200, 1_000_000, 20
_ALIKE = 0.5
_DIFF = ("-r", "-z", "-M", "-l1000", "--name-status")


class Renames:
    """Serves one call, with paths from the top of one work tree. If git fails, nothing is found."""

    def __init__(self, top: Path) -> None:
        self._top = top
        self._own, self._common = _git_folders(top)
        self.cache = self._common / "brain/anchors"
        self._git = Git(top, time.monotonic() + _PATIENCE_S)
        self._listings: dict[tuple[str, ...], list[str]] = {}

    @cached_property
    def head(self) -> str | None:
        linked = self._own != self._common
        name = f"worktrees/{self._own.name}/HEAD" if linked else "HEAD"
        with suppress(OSError):
            return commits_of([name], self._common, self._git)[name]
        return None

    def new_path(self, path: str) -> str | None:
        """Of a file that is no longer there."""
        with suppress(OSError):
            trail = [path]
            for known in trail:  # Branches may have renamed it in different ways.
                if self._exists(known):
                    return known
                later = [*self._staged["to"].get(known, ()), *self._committed["to"].get(known, ())]
                later = later or self._moved_plainly(known) or self._renamed_long_ago(known)
                trail += [one for one in later if one not in trail and len(trail) < _MOST_STEPS]
        return None

    def old_paths(self, path: str) -> list[str]:
        """The names that a file had, and that no other file has taken."""
        trail = [path]
        with suppress(OSError):
            if os.path.isfile(f"{self._top}/{path}"):  # noqa: PTH113 (pathlib is slower)
                trail += [] if self._is_tracked(path) else self._moved_plainly_from(path)
                for known in trail:
                    for moves in (self._staged, self._committed):
                        trail += [one for one in moves["from"].get(known, ()) if one not in trail]
        return [one for one in trail[1:_MOST_STEPS] if not self._exists(one)]

    def touched(self, near: str, since: str | None) -> list[str]:
        """Files to which code from `near` may have gone, the likeliest first."""
        found: list[str] = []
        with suppress(OSError):
            found += self._listed("--modified", "--others", near=near) + self._staged["touched"]
            if self.head and since != self.head:
                found += self._remembered(
                    f"touched {since} {self.head}", lambda: self._since(since)
                )
        found.sort(key=lambda path: -len(posixpath.commonprefix([path, near])))
        return list(dict.fromkeys(found))

    def _since(self, commit: str | None) -> list[str]:
        """A clone may lack the commit, and then the latest ones must do."""
        words = ("-z", "--name-only", "--no-renames", "--diff-filter=AM")
        if commit and re.fullmatch("[0-9a-f]+", commit) and self._git.ids([commit])[commit]:
            return _paths(self._git.run("diff-tree", "-r", *words, commit, "HEAD"))[:2000]
        return _paths(self._git.run("log", "-n20", "--format=", *words))[:2000]

    def _exists(self, path: str) -> bool:
        return os.path.lexists(f"{self._top}/{path}")

    # Commits

    @cached_property
    def _committed(self) -> Mapping[str, Any]:
        """Every rename in the commits read so far, on whichever branch. Each is read once."""
        file = self.cache / "renames"
        ledger = _ledger(file, _stamp(file))
        if not self.head or (self.head in ledger["heads"] and not ledger["unread"]):
            return ledger
        heads, unread, pairs = ledger["heads"], ledger["unread"], list(ledger["pairs"])
        with suppress(OSError):
            if self.head not in heads:
                words = (f"-n{_MOST_COMMITS}", "--no-merges", "--ignore-missing", self.head)
                unread = self._git.words("rev-list", *words, "--not", *heads) + unread
                heads = [*heads[-20:], self.head]
            until = time.monotonic() + _BACKLOG_S
            while unread:
                # Commits that take too long are passed over: `_renamed_long_ago` still sees them.
                some, unread = unread[:_COMMITS_AT_ONCE], unread[_COMMITS_AT_ONCE:]
                asked = ("diff-tree", "--stdin", "--no-commit-id", "--diff-filter=R", *_DIFF)
                pairs[:0] = _changes(self._git.run(*asked, given=some))[0]
                if time.monotonic() > until:
                    break
        with suppress(OSError), journals.changing(file, 3) as kept:
            kept.update(heads=heads, unread=unread[:_MOST_COMMITS], pairs=pairs[:_MOST_RENAMES])
        return _both_ways(pairs)

    def _renamed_long_ago(self, path: str) -> list[str]:
        def ask() -> list[str]:
            last = self._git.words("rev-list", "-n1", "HEAD", "--", f":(literal){path}")
            words = ("diff-tree", "-m", "--no-commit-id", "--diff-filter=R", *_DIFF)
            pairs = _changes(self._git.run(*words, last[0]))[0] if last else []
            return [new for old, new in pairs if old == path]

        found: list[str] = self._remembered(f"{self.head} {path}", ask) if self.head else []
        return found

    # The index

    @cached_property
    def _index_stamp(self) -> tuple[int, ...]:
        return _stamp(self._own / "index")

    @property
    def _is_small(self) -> bool:
        return self._index_stamp[0] < _SMALL_INDEX_BYTES

    @cached_property
    def _staged(self) -> Mapping[str, Any]:
        def ask() -> dict[str, Any]:
            pairs, touched = _changes(self._git.run("diff-index", "--cached", *_DIFF, "HEAD"))
            return _both_ways(pairs) | {"touched": touched[:_MOST_CANDIDATES]}

        if not self.head:
            return _both_ways([]) | {"touched": []}
        found: dict[str, Any] = self._remembered(f"staged {self.head} {self._index_stamp}", ask)
        return found

    def _is_tracked(self, path: str) -> bool:
        return _is_in_index(self._own / "index", self._index_stamp, path)

    # Moves that git has not been told of

    def _moved_plainly(self, path: str) -> list[str]:
        def ask() -> list[str]:
            versions = self._git.files([f":0:{path}", f"HEAD:{path}"]).values()
            old = next((content for blob, content in versions if blob), None)
            return _most_alike(old, {one: self._read(one) for one in new}) if old else []

        seen = self._remembered(f"moved {path}", lambda: None)
        if seen and self._exists(seen):
            return [seen]
        new = _likeliest(self._listed("--others", near=path), path)
        stamps = [(one, _stamp(self._top / one)) for one in new]
        found: list[str] = self._remembered(f"to {path} {stamps}", ask) if new else []
        return found

    def _moved_plainly_from(self, path: str) -> list[str]:
        def ask() -> list[str]:
            gone = self._listed("--deleted", near=path) + self._staged["touched"]
            gone = _likeliest([one for one in gone if not self._exists(one)], path)
            if not gone:
                return []
            old = self._git.files(f"{at}:{one}" for one in gone for at in (":0", "HEAD"))
            contents = {one: old[f":0:{one}"][1] or old[f"HEAD:{one}"][1] for one in gone}
            found = _most_alike(self._read(path), contents)
            for one in found:  # So it is found from the other end too, however far it went.
                self._keep(f"moved {one}", path)
            return found

        key = f"from {path} {_stamp(self._top / path)} {self._index_stamp}"
        found: list[str] = self._remembered(key, ask)
        return found

    def _listed(self, *kinds: str, near: str) -> list[str]:
        words = ("ls-files", "-z", "--exclude-standard", *kinds, "--")
        if not self._is_small:
            words += (*self._folders_near(near),)
            if kinds == ("--deleted",):
                words += (f":(glob)**/{_escaped(posixpath.basename(near))}",)
        if words not in self._listings:

            def ask() -> list[str]:
                return _paths(self._git.run(*words))[:2000]

            key = f"{words} {self._index_stamp} {time.time() // _LISTING_LASTS_S}"
            key += str(_stamp(self._top / posixpath.dirname(near)))
            self._listings[words] = ask() if self._is_small else self._remembered(key, ask)
        return self._listings[words]

    def _folders_near(self, path: str) -> list[str]:
        """Its folder and those above, and those in them that are newer than the index."""
        found, folder = [], path
        while folder:
            folder = posixpath.dirname(folder)
            found.append(f":(glob){_escaped(folder)}/*" if folder else ":(glob)*")
            with suppress(OSError), os.scandir(self._top / folder) as entries:
                found += [
                    f":(literal){posixpath.join(folder, entry.name)}/"
                    for entry in entries
                    if entry.is_dir(follow_symlinks=False)
                    and entry.name != ".git"
                    and entry.stat().st_ctime_ns >= self._index_stamp[1]
                ][:20]
        return found

    def _read(self, path: str) -> bytes:
        file = self._top / path
        with suppress(OSError):
            if file.is_file() and file.stat().st_size <= _MOST_COMPARED_BYTES:
                return file.read_bytes()
        return b""

    # Answers that outlast the process

    def _remembered(self, question: str, ask: Callable[[], Any]) -> Any:
        file, key = self._journal(question)
        if (answer := _entries(file, _stamp(file)).get(key)) is None:
            answer = ask()
            if answer is not None:
                self._keep(question, answer)
        return answer

    def _keep(self, question: str, answer: Any) -> None:
        file, key = self._journal(question)
        with suppress(OSError), journals.changing(file, 30) as kept:
            kept[key] = answer

    def _journal(self, question: str) -> tuple[Path, str]:
        key = hashlib.sha256(os.fsencode(f"{self._top} {question}")).hexdigest()[:20]
        return self.cache / f"answers-{key[:2]}", key


def _git_folders(top: Path) -> tuple[Path, Path]:
    """The work tree's own, and the one that all share."""
    own = own_git_folder(top)
    return (own, own) if own.name == ".git" else (own.resolve(), git_folder(top) or own)


def _stamp(file: Path) -> tuple[int, ...]:
    try:
        found = file.stat()
    except OSError:
        return 0, 0
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino


@lru_cache(maxsize=256)
def _entries(file: Path, _stamp: tuple[int, ...]) -> Mapping[str, Any]:
    return journals.read(file)


@lru_cache(maxsize=8)
def _ledger(file: Path, _stamp: tuple[int, ...]) -> Mapping[str, Any]:
    kept: dict[str, Any] = {"heads": [], "unread": [], "pairs": []} | journals.read(file)
    return kept | _both_ways(kept["pairs"])


@lru_cache(maxsize=4096)
def _is_in_index(file: Path, stamp: tuple[int, ...], path: str) -> bool:
    """An entry ends with its path's length and the path. A wrong "no" only costs a run of git."""
    name = os.fsencode(path)
    return bytes([len(name) % 256]) + name + b"\0" in _index(file, stamp)


@lru_cache(maxsize=1)
def _index(file: Path, stamp: tuple[int, ...]) -> bytes:
    return file.read_bytes() if stamp[0] else b""


def _both_ways(pairs: Iterable[list[str]]) -> dict[str, Any]:
    moves: dict[str, dict[str, list[str]]] = {"to": {}, "from": {}}
    for old, new in pairs:
        moves["to"].setdefault(old, []).append(new)
        moves["from"].setdefault(new, []).append(old)
    return moves


def _paths(output: bytes) -> list[str]:
    return [path for path in os.fsdecode(output).split("\0") if path]


def _changes(output: bytes) -> tuple[list[list[str]], list[str]]:
    """The renames in a diff, and its other paths."""
    fields, pairs, others = iter(_paths(output)), [], []
    for status in fields:
        if status.startswith("R"):
            pairs.append([next(fields), next(fields)])
        else:
            others.append(next(fields))
    return pairs, others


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

    own, shares = pairs(content), {}
    for path, other in others.items():
        if other and other == content:
            return [path]
        if len(content) / 4 < len(other) < len(content) * 4:
            theirs = pairs(other)
            shares[path] = 2 * (own & theirs).total() / max(1, own.total() + theirs.total())
    best = max(shares, key=shares.__getitem__, default=None)
    return [best] if best and shares[best] >= _ALIKE else []
