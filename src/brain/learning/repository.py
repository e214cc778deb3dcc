"""Reads a repository's history offline, and carries on past objects that are missing or corrupt.

It uses git's plumbing alone, whose output no user's configuration changes.
"""

import io
import os
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple

from brain.learning.commits import Commit
from brain.schemas.errors import Invalid, Misconfigured
from brain.workspace.git_objects import OFFLINE
from brain.workspace.project import is_work_tree, without_repository
from brain.workspace.worktrees import Tree

CHUNK = 500
"""Commits that one git process reads."""
# By default git maps whole packs and caches 96 MB of them, though history is read only once.
_GIT = (
    *("git", "-c", "core.packedGitWindowSize=4m", "-c", "core.packedGitLimit=32m"),
    *("-c", "core.deltaBaseCacheLimit=32m"),
)
_FIXED = {"GIT_NO_REPLACE_OBJECTS": "1", "LC_ALL": "C"}
# With `--missing`, git does not turn to a partial clone's remote for an object that is not here.
_REV_LIST = ("rev-list", "--missing=allow-promisor", "--ignore-missing")
_DIFF_TREE = (
    *("diff-tree", "--stdin", "--always", "--root", "-r", "-z", "--name-status"),
    *("--ignore-submodules=none", "-l1000"),
)


class Changes(NamedTuple):
    paths: list[bytes]
    renames: dict[bytes, bytes]


class Refs(NamedTuple):
    learned: list[str]
    """The tips of HEAD, local branches and the remote's default branch."""
    keeping: list[str]
    """Those, and of every other remote branch, tag and work tree."""
    broken: list[str]
    """The names of those that lead to no commit."""


class Walk(NamedTuple):
    ids: list[str]
    """The newest first."""
    is_whole: bool
    """If not, `ids` has each commit that could not be read, and nothing that only it leads to."""


class Repository:
    def __init__(self, root: Path) -> None:
        if not is_work_tree(root) or not (tree := Tree.at(root)):
            raise Invalid(f"{root} is not in a git repository. Run this in the project's checkout.")
        self.tree, self._now = tree, datetime.now(UTC)
        self._env = without_repository() | OFFLINE | _FIXED
        try:
            done = self._run("rev-parse", "--git-dir")
        except FileNotFoundError:
            raise Misconfigured("git is not installed, or is not on the PATH.") from None
        if done.returncode:
            raise Invalid(f"git cannot read {root}: {done.stderr.decode(errors='replace').strip()}")

    def _run(self, *words: str, given: Iterable[str] = ()) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(
            [*_GIT, *words],
            input=os.fsencode("".join(f"{line}\n" for line in given)),
            capture_output=True,
            cwd=self.tree.root,
            env=self._env,
            check=False,
        )

    def _words(self, *words: str, given: Iterable[str] = ()) -> list[str]:
        return os.fsdecode(self._run(*words, given=given).stdout).split()

    @cached_property
    def boundary(self) -> frozenset[str]:
        """The commits at which a shallow clone's history is cut off."""
        listed = self.tree.common / "shallow"
        return frozenset(listed.read_text("latin-1").split() if listed.exists() else ())

    @cached_property
    def is_partial(self) -> bool:
        keys = r"^(remote\..*\.promisor|extensions\.partialclone)$"
        return bool(self._words("config", "--local", "--get-regexp", keys))

    def refs(self) -> Refs:
        kinds = ("refs/heads", "refs/remotes", "refs/tags")
        listed = self._run("for-each-ref", "--format=%(refname) %(objectname)", *kinds).stdout
        tips = dict(os.fsdecode(line).split(" ") for line in listed.splitlines())
        for head in ("HEAD", *(other.head for other in self.tree.others())):
            for tip in self._words("rev-parse", "--quiet", "--verify", head):
                tips[head] = tip
        defaults = self.tree.default_branches()
        remote = next(filter(None, ([n for n in names[1:] if n in tips] for names in defaults)), [])
        wanted = [name for name in tips if name in ("HEAD", *remote) or name.startswith(kinds[0])]
        found = self.commits(sorted({tips[name] for name in wanted}))
        whole = {commit.id for commit in found if isinstance(commit, Commit)}
        broken = [name for name in wanted if tips[name] not in whole]
        return Refs(sorted(whole), sorted(set(tips.values())), broken)

    def walk(self, tips: Sequence[str], without: Sequence[str] = (), most: int = -1) -> Walk:
        """What `tips` lead to and `without` do not. A damaged history is given whole."""
        given = [*tips, *(f"^{tip}" for tip in without)]
        done = self._run(*_REV_LIST, "--date-order", f"--max-count={most}", "--stdin", given=given)
        if done.returncode or b"error:" in done.stderr:
            return Walk(self._walk_past_damage(tips), is_whole=False)
        return Walk(done.stdout.decode().split(), is_whole=True)

    def _walk_past_damage(self, tips: Sequence[str]) -> list[str]:
        """rev-list gives up at the first bad commit, so this asks for them one by one."""
        dates: dict[str, datetime] = {}
        waiting = list(tips)
        while waiting:
            with (
                suppress(BrokenPipeError),
                subprocess.Popen(
                    [*_GIT, "cat-file", "--batch"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    cwd=self.tree.root,
                    env=self._env,
                ) as git,
            ):
                assert git.stdin and git.stdout
                while waiting:
                    if (commit_id := waiting.pop()) in dates:
                        continue
                    dates[commit_id] = self._now
                    os.write(git.stdin.fileno(), f"{commit_id}\n".encode())
                    if not (commit := self._next_commit(git.stdout)):
                        break  # A bad object may have ended git.
                    dates[commit_id] = commit.at
                    waiting += [] if commit_id in self.boundary else commit.parents
        return sorted(dates, key=dates.__getitem__, reverse=True)

    def _next_commit(self, output: IO[bytes]) -> Commit | None:
        match output.readline().decode().split():
            case [commit_id, "commit", size]:
                if len(stored := output.read(int(size) + 1)) > int(size):
                    return Commit.parse(commit_id, stored[:-1], self._now)
        return None

    def commits(self, ids: Sequence[str]) -> Iterator[Commit | str]:
        """Each in turn, or only its id if it cannot be read."""
        done = 0
        while done < len(ids):
            chunk = ids[done : done + CHUNK]
            output = io.BytesIO(self._run("cat-file", "--batch", "--buffer", given=chunk).stdout)
            for commit_id in chunk:
                done, commit = done + 1, self._next_commit(output)
                yield commit or commit_id
                if not commit:
                    break  # A bad object may have ended git.

    def merged_by(self, merge: Commit, most: int) -> list[str]:
        given = [*merge.parents[1:], f"^{merge.parents[0]}"]
        return self._words(*_REV_LIST, "--no-merges", f"--max-count={most}", "--stdin", given=given)

    def exactly_undone_by(self, commit: Commit, among: int) -> list[str]:
        """The latest of the `among` commits before it whose changes are its own, reversed."""
        ids = self._words(*_REV_LIST, "--no-merges", f"--max-count={among}", *commit.parents)
        options = ("diff-tree", "--stdin", "-r", "--no-renames", "--ignore-submodules=none")
        edits: dict[str, set[tuple[bytes, bytes, bytes]]] = {}
        latest: set[tuple[bytes, bytes, bytes]] = set()
        for line in self._run(*options, given=[commit.id, *ids]).stdout.splitlines():
            match line.split(maxsplit=5):
                case [commit_id]:
                    latest = edits[commit_id.decode()] = set()
                case [_, _, before, after, _, path]:
                    latest.add((path, before, after))
        undone = {(path, after, before) for path, before, after in edits.get(commit.id, ())}
        return [one for one in ids if edits.get(one) == undone][:1]

    def changes(self, commits: Sequence[Commit]) -> dict[str, Changes]:
        """Against the first parent. A commit whose trees cannot be read is left out."""
        found: dict[str, Changes] = {}
        waiting = [c for c in commits if not (c.parents and c.id in self.boundary)]
        if self.is_partial:
            waiting = self._with_trees(waiting)
        while waiting:
            # Only a file that was renamed and edited at once takes its content to recognise.
            found |= self._diff(waiting, exact=self.is_partial)
            waiting = [commit for commit in waiting if commit.id not in found]
            if waiting and not self.is_partial:  # Git stopped at the first of them.
                found |= self._diff(waiting[:1], exact=True)
            del waiting[:1]
        return found

    def _with_trees(self, commits: list[Commit]) -> list[Commit]:
        """Spares a treeless clone one failing git for each commit."""
        trees = {commit.id: commit.tree for commit in commits}
        options = ("--no-walk", "--objects", "--filter=tree:1", "--missing=print", "--stdin")
        missing = set(self._words("rev-list", *options, given=trees))
        return [commit for commit in commits if f"?{commit.tree}" not in missing]

    def _diff(self, commits: Sequence[Commit], *, exact: bool) -> dict[str, Changes]:
        pairs = (" ".join([commit.id, *commit.parents[:1]]) for commit in commits)
        output = self._run(*_DIFF_TREE, "-M100%" if exact else "-M", given=pairs).stdout
        found, changes = {}, Changes([], {})
        fields = iter(output.split(b"\0")[:-1])
        for field in fields:
            if len(field) >= 40:  # A commit's id. The others are a status, such as M or R097.
                changes = found[field.decode()] = Changes([], {})
            elif field.startswith(b"R"):
                old, new = next(fields, b""), next(fields, b"")
                changes.paths.append(new)
                changes.renames[old] = new
            else:
                changes.paths.append(next(fields, b""))
        return found
