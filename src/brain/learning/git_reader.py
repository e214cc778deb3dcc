"""Turns commits into episodes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from brain.core.episodes import storable
from brain.core.private_spans import without_private
from brain.learning.commits import Commit
from brain.learning.repository import CHUNK, Changes, Repository
from brain.learning.reverts import reverted_by
from brain.learning.sending import Unreadable
from brain.schemas.episodes import EPISODE_CHARS, MOST_FILES, Episode
from brain.schemas.fields import check_text
from brain.schemas.paths import tidy

_AUTHOR_CHARS = 200
_PATH_CHARS = 1024
_MOST_PATH_BYTES = 1_000_000
"""Of one commit. With its renames, it then still fits in a request."""


class GitReader:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self.lacked_objects = False
        """Whether reading the same commits again may one day give more."""

    def read(self, ids: Sequence[str]) -> Iterator[Episode | Unreadable]:
        reverted = reverted_by(self._repository, ids)
        for start in range(0, len(ids), CHUNK):
            commits = []
            for commit in self._repository.commits(ids[start : start + CHUNK]):
                if not isinstance(commit, Commit):
                    self.lacked_objects = True
                    yield Unreadable(commit, "It is missing or corrupt, and hides those before it.")
                elif not commit.is_routine_merge:
                    commits.append(commit)
            changes = self._repository.changes([c for c in commits if not c.catches_up])
            for commit in commits:
                if commit.id not in changes and not commit.catches_up:
                    yield Unreadable(commit.id, self._why_no_files(commit))
                changed = changes.get(commit.id) or Changes([], {})
                yield from _episode(commit, changed, reverted.get(commit.id, []))

    def _why_no_files(self, commit: Commit) -> str:
        if commit.id in self._repository.boundary:
            cause = "this shallow clone ends here. `git fetch --unshallow` gets the rest"
        else:
            self.lacked_objects = True
            partial = self._repository.is_partial
            cause = "this partial clone lacks its trees" if partial else "see `git fsck`"
        return f"Only its message was read, not which files it changed: {cause}."


def _episode(
    commit: Commit, changes: Changes, reverts: list[str]
) -> Iterator[Episode | Unreadable]:
    files: list[str] = []
    renames, size = {}, 0
    old_names = {new: old for old, new in changes.renames.items()}
    for path in changes.paths:
        size += len(path) + len(old_names.get(path, b""))
        if len(files) == MOST_FILES or size > _MOST_PATH_BYTES:
            break
        if name := _name(path):
            files.append(name)
            if path in old_names and (old_name := _name(old_names[path])):
                renames[old_name] = name
    if left_out := len(changes.paths) - len(files):
        yield Unreadable(
            commit.id,
            f"Left out {left_out:,} of its {len(changes.paths):,} files. A commit keeps up to "
            f"{MOST_FILES:,} names, in UTF-8 and of up to {_PATH_CHARS:,} characters.",
        )
    yield Episode(
        id=commit.id,
        source="git",
        at=commit.at,
        author=storable(commit.author, _AUTHOR_CHARS).strip() or "unknown",
        text=storable(without_private(commit.text, only_closed=True), EPISODE_CHARS),
        files=files,
        renames=renames,
        reverts=reverts,
    )


def _name(path: bytes) -> str | None:
    """None for a path that cannot be stored."""
    with suppress(ValueError):
        return check_text(tidy(check_text(path.decode(), _PATH_CHARS)), _PATH_CHARS)
    return None
