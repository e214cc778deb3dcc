"""Reads where HEADs and branches point from git's files, which is quicker than starting git."""

import os
from collections.abc import Iterable
from pathlib import Path

from brain.workspace.git_objects import Git

_BRANCHES = ("refs/heads/", "refs/remotes/")


def commits_of(names: Iterable[str], common: Path, git: Git) -> dict[str, str | None]:
    """For full names of refs, and for `Tree.head`. None where there is no such commit."""
    if (common / "reftable").exists():
        return git.ids(names)
    packed = _read(f"{common}/packed-refs")

    def commit(name: str, hops: int = 5) -> str | None:
        text = _read(f"{common}/{name.removeprefix('main-worktree/')}").strip()
        if text.startswith(b"ref:"):
            return commit(os.fsdecode(text[4:].strip()), hops - 1) if hops else None
        if not text and (end := packed.find(b" %s\n" % os.fsencode(name))) > 0:
            text = packed[packed.rfind(b"\n", 0, end) + 1 : end]
        return text.decode() if text.isalnum() else None

    return {name: commit(name) for name in names}


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (pathlib is slower)
            return file.read()
    except OSError:
        return b""


def branch_tips(common: Path, git: Git) -> dict[str, str]:
    """Every local and remote branch, by its full name."""
    if (common / "reftable").exists():
        lines = git.run("for-each-ref", "--format=%(objectname) %(refname)").splitlines()
    else:
        lines = _read(f"{common}/packed-refs").splitlines()
        for kind in _BRANCHES:
            for folder, _, files in os.walk(f"{common}/{kind}"):
                for path in (os.path.join(folder, name) for name in files):  # noqa: PTH118
                    name = os.fsencode(path.removeprefix(f"{common}/"))
                    lines.append(b"%s %s" % (_read(path).strip(), name))
    pairs = (os.fsdecode(line).partition(" ") for line in lines)
    return {name: tip for tip, _, name in pairs if tip.isalnum() and name.startswith(_BRANCHES)}
