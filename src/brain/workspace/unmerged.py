"""Finds out whether work trees hold changes to a file that are not merged.

Only that file is read, so the size of the repository does not matter. Git is asked once for all
the work trees, and what follows from commit ids alone is remembered in the git folder.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from brain.workspace import journals
from brain.workspace.git_objects import File, Git
from brain.workspace.line_changes import Lines, lines_of, was_applied
from brain.workspace.refs import commits_of
from brain.workspace.worktrees import Tree, digest

_MOST_VERSIONS = 30
_MOST_REMEMBERED = 400
_MOST_IDS_KEPT = 12
"""More would take longer to read back than git takes to find them."""

Contents = Mapping[Tree, bytes | None]
"""What each work tree has at one path."""


class Change(NamedTuple):
    path: str
    tree: Tree
    kind: str
    """One of added, changed and deleted."""
    committed: bool


class _Fork(NamedTuple):
    """Where a work tree's history parts from that of a commit into which it may be merged."""

    target: str
    base: str


def unmerged_changes(
    own: Tree, files: Mapping[str, Contents], deadline: float, *, for_other_clones: bool = False
) -> Iterator[Change]:
    """Those that are in neither `own`'s HEAD nor the default branch.

    Other clones have only the remote's default branch, so for them nothing else counts as merged.
    Raises OSError if git fails or the deadline passes.
    """
    if files:
        comparison = _Comparison(own, files, Git(own.root, deadline), for_other_clones)
        try:
            yield from comparison.changes()
        finally:
            comparison.remember()


class _Comparison:
    def __init__(
        self, own: Tree, files: Mapping[str, Contents], git: Git, for_other_clones: bool
    ) -> None:
        self._files, self._git, self._memory = files, git, own.common / "brain" / "merges"
        self._known, self._learned = journals.read(self._memory), journals.Entries()
        self._for_other_clones = for_other_clones
        self._histories: dict[tuple[str, str], list[tuple[str | None, Lines]]] = {}
        self._ignored: dict[tuple[object, ...], bool] = {}
        trees = {tree for contents in files.values() for tree in contents}
        defaults = own.default_branches()
        refs = (ref for branch in defaults for ref in branch)
        commits = commits_of([own.head, *(tree.head for tree in trees), *refs], own.common, git)
        self._heads = {tree: head for tree in trees if (head := commits[tree.head])}
        local, *remote = next(
            (tips for branch in defaults if any(tips := [commits[ref] for ref in branch])), [None]
        )
        if for_other_clones:
            self._forks = self._find_forks(remote if any(remote) else [local])
        else:
            self._forks = self._find_forks([commits[own.head], local, *remote])
        self._bases = sorted({fork.base for forks in self._forks.values() for fork in forks})
        self._blobs = self._find_blobs()

    def changes(self) -> Iterator[Change]:
        files = [
            File(tree, path, content, self._heads[tree], self._blob(self._heads[tree], path))
            for path, contents in self._files.items()
            for tree, content in contents.items()
            if self._forks.get(tree)  # With no commit in common, nothing could be merged.
        ]
        for file, blob in self._git.ids_if_added(files).items():
            is_left_out = blob is None and (file.tree.git / "info/sparse-checkout").exists()
            if change := self._change(file, file.in_head if is_left_out else blob):
                yield change

    def remember(self) -> None:
        if self._learned:  # A read-only checkout asks git each time.
            with suppress(OSError), journals.changing(self._memory, _MOST_REMEMBERED) as known:
                known |= self._learned

    def _find_forks(self, targets: Sequence[str | None]) -> dict[Tree, list[_Fork]]:
        tips = [*dict.fromkeys(filter(None, targets))]
        pairs = {f"{tip}...{head}" for tip in tips for head in self._heads.values()}
        self._learned |= self._git.merge_bases(pairs - self._known.keys())
        bases = self._known | self._learned
        return {
            tree: [_Fork(tip, base) for tip in tips for base in bases[f"{tip}...{head}"]]
            for tree, head in self._heads.items()
        }

    def _find_blobs(self) -> dict[str, str | None]:
        """Each path's version in each commit that matters, by `commit:path`."""
        forks = (commit for forks in self._forks.values() for fork in forks for commit in fork)
        commits = sorted({*self._heads.values(), *forks})
        names = [f"{commit}:{path}" for path in self._files for commit in commits]
        if (key := digest("\n".join(names))) not in self._known:
            found = self._git.ids(names)
            self._known[key] = [found[name] for name in names]
            if len(names) <= _MOST_IDS_KEPT:
                self._learned[key] = self._known[key]
        return dict(zip(names, self._known[key], strict=True))

    def _blob(self, commit: str, path: str) -> str | None:
        return self._blobs[f"{commit}:{path}"]

    def _change(self, file: File, blob: str | None) -> Change | None:
        path, forks = file.path, self._forks[file.tree]
        # A report follows every edit, and what is not committed has hardly reached the remote.
        searched = [] if self._for_other_clones and blob != file.in_head else forks
        if (
            any(blob == self._blob(commit, path) for fork in forks for commit in fork)
            or (blob and not file.in_head and self._is_ignored(file))
            or any(self._reached(fork, path, blob, file.content) for fork in searched)
        ):
            return None
        is_new = not any(self._blob(fork.base, path) for fork in forks)
        kind = "deleted" if blob is None else "added" if is_new else "changed"
        return Change(path, file.tree, kind, committed=blob == file.in_head)

    def _is_ignored(self, file: File) -> bool:
        """Git is asked once for all the work trees that have the same rules."""
        case = (file.path, *file.tree.along(file.path, ".gitignore"))
        if case not in self._ignored:
            self._ignored[case] = Git(file.tree.root, self._git.deadline).ignores(file.path)
        return self._ignored[case]

    def _reached(self, fork: _Fork, path: str, blob: str | None, content: bytes | None) -> bool:
        """Whether the change is in the target's history, though no longer its latest version."""
        if self._blob(fork.target, path) == self._blob(fork.base, path):
            return False
        key = digest(f"{fork.target} {fork.base} {blob} {path}")
        if key in self._known:
            return bool(self._known[key])
        self._git.check_time()
        history, start = self._history(fork.target, path), self._blob(fork.base, path)
        blobs = [version for version, _ in history]
        # Newest first: the target's versions, then the one at each base.
        at_base = blobs.index(start)
        since = history[: min(at_base, len(history) - len(self._bases))]
        versions = [history[at_base][1], *(lines for _, lines in reversed(since))]
        reached = any(version == blob for version, _ in since) or (
            content is not None and was_applied(lines_of(content), versions)
        )
        self._learned[key] = reached
        return reached

    def _history(self, target: str, path: str) -> list[tuple[str | None, Lines]]:
        if (target, path) not in self._histories:
            walk = ["rev-list", "--first-parent", f"--max-count={_MOST_VERSIONS}", target]
            commits = self._git.words(*walk, "--not", *self._floor, "--", f":(literal){path}")
            names = [f"{commit}:{path}" for commit in (*commits, *self._bases)]
            found = [*map(self._git.files(names).__getitem__, names)]
            lines = {blob: lines_of(content) for blob, content in dict(found).items()}
            self._histories[target, path] = [(blob, lines[blob]) for blob, _ in found]
        return self._histories[target, path]

    @cached_property
    def _floor(self) -> list[str]:
        """A commit that precedes every base, so that one walk serves all the work trees."""
        if len(self._bases) == 1:
            return self._bases
        if (key := digest(" ".join(self._bases))) in self._known:
            return list(self._known[key])
        floor = self._git.words("merge-base", "--octopus", *self._bases, may_fail=True)
        self._learned[key] = floor
        return floor
