"""Asks git about commits and files: many at a time, within a deadline, and never of the index."""

import hashlib
import io
import os
import re
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from brain.workspace.worktrees import Tree

# Git sets these for its own hooks, where they would override the folder that is asked about.
_OF_ANOTHER_COMMAND = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0"}
_CONVERTING = re.compile(rb"filter=|\bident\b|working-tree-encoding=")


class GitFailed(OSError):
    """Git is missing, has refused, or has run out of time."""


class File(NamedTuple):
    tree: Tree
    path: str
    content: bytes | None
    head: str
    """The id of its work tree's latest commit."""
    in_head: str | None
    """That of its version there."""


class Git:
    def __init__(self, root: Path, deadline: float) -> None:
        """`deadline` is on the clock of `time.monotonic`."""
        self.root, self.deadline = root, deadline

    def check_time(self) -> float:
        if (left_s := self.deadline - time.monotonic()) <= 0:
            raise GitFailed("out of time")
        return left_s

    def run(self, *words: str, given: Iterable[str] = (), may_fail: bool = False) -> bytes:
        """`given` are the lines of its input."""
        import subprocess

        kept = {key: value for key, value in os.environ.items() if key not in _OF_ANOTHER_COMMAND}
        try:
            done = subprocess.run(
                ["git", *words],
                input=os.fsencode("".join(f"{line}\n" for line in given)),
                capture_output=True,
                cwd=self.root,
                env=kept | OFFLINE,
                timeout=self.check_time(),
                check=not may_fail,
            )
        except subprocess.SubprocessError as error:
            raise GitFailed(str(error)) from error
        return done.stdout

    def words(self, *words: str, may_fail: bool = False) -> list[str]:
        return self.run(*words, may_fail=may_fail).decode().split()

    def ids(self, names: Iterable[str]) -> dict[str, str | None]:
        """The object that each name stands for, such as a ref or `commit:path`, if there is one."""
        asked = list(dict.fromkeys(names))
        found = self.run("cat-file", "--batch-check=%(objectname)", given=asked).split(b"\n")
        return {
            name: None if b" " in line else line.decode()
            for name, line in zip(asked, found, strict=False)
        }

    def files(self, names: Iterable[str]) -> dict[str, tuple[str | None, bytes]]:
        """The id and the content of each, or None and nothing."""
        asked, found = list(dict.fromkeys(names)), {}
        output = io.BytesIO(
            self.run("cat-file", "--batch=%(objectsize) %(objectname)", given=asked)
        )
        for name in asked:
            size, _space, blob = output.readline().strip().rpartition(b" ")
            is_there = size.isdigit() and blob != b"missing"  # A name may be all digits too.
            content = output.read(int(size) + 1)[:-1] if is_there else b""
            found[name] = blob.decode() if is_there else None, content
        return found

    def merge_bases(self, pairs: Iterable[str]) -> dict[str, list[str]]:
        """For each `commit...commit`. rev-parse prints the two, and then each base after a ^."""
        asked = list(pairs)
        bases: list[list[str]] = []
        ends = 0
        for word in self.words("rev-parse", *asked) if asked else ():
            if word.startswith("^"):
                bases[-1].append(word[1:])
            elif (ends := ends + 1) % 2:
                bases.append([])
        return dict(zip(asked, bases, strict=True))

    def ids_if_added(self, files: Iterable[File]) -> dict[File, str | None]:
        """The id that `git add` would give each, after line ends and filters."""
        found: dict[File, str | None] = {}
        batches: dict[str, list[File]] = {}
        for file in files:
            if file.content is None:
                found[file] = None
            elif (as_is := _blob_id(file.content, like=file.head)) == file.in_head or not (
                b"\r" in file.content or _has_filters(file.tree, file.path)
            ):
                found[file] = as_is
            else:  # Git finds the attributes of its own files. For others it has to be told.
                option = "--filters" if file.tree.root == self.root else f"--path={file.path}"
                batches.setdefault(option, []).append(file)
        for option, batch in batches.items():
            paths = (f"{file.tree.root}/{file.path}" for file in batch)
            found |= zip(batch, self.words("hash-object", option, "--", *paths), strict=True)
        return found

    def ignores(self, path: str) -> bool:
        return bool(self.run("check-ignore", "--no-index", f"./{path}", may_fail=True))


def _has_filters(tree: Tree, path: str) -> bool:
    """Whether its attributes may make git store something other than its bytes."""
    private = tree.common / "info/attributes"
    rules = (*tree.along(path, ".gitattributes"), private.read_bytes() if private.exists() else b"")
    return any(map(_CONVERTING.search, rules))


def _blob_id(content: bytes, like: str) -> str:
    """A repository names its objects by SHA-1 or by SHA-256: `like` is one of its ids."""
    data = b"blob %d\0" % len(content) + content
    return hashlib.new("sha1" if len(like) == 40 else "sha256", data).hexdigest()
