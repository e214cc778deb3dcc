"""Finds the commits that reverts undo, in one pass back through the history."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from brain.learning.commits import Commit, Reverted, comparable
from brain.learning.repository import Repository

_MOST_REVERTED = 50
_COMPARED = 20
"""Earlier commits, with a revert that names none."""
_SHORTEST_HASH = 4
_FULL_LENGTHS = (40, 64)


@dataclass
class _Search:
    claim: Reverted
    by_hash: dict[str, list[str]] = field(default_factory=dict)
    by_subject: list[str] = field(default_factory=list)

    @property
    def is_over(self) -> bool:
        hashes = self.claim.hashes
        return len(self.by_hash) == len(hashes) if hashes else bool(self.by_subject)

    def result(self) -> list[str]:
        """A rebase leaves a revert with a hash that is gone, and the subject is then the clue."""
        found = [commit_id for ids in self.by_hash.values() for commit_id in ids] or self.by_subject
        if not found and self.claim.subject:  # It may lie beyond a shallow clone's history.
            found = [name for name in self.claim.hashes if len(name) in _FULL_LENGTHS]
        return list(dict.fromkeys(found))[:_MOST_REVERTED]


def reverted_by(repository: Repository, ids: Sequence[str]) -> dict[str, list[str]]:
    """For those of `ids` that are reverts, the full ids of what they undo."""
    searches, in_own_words = {}, {}
    for commit in _readable(repository, ids):
        if claim := commit.reverted:
            searches[commit.id] = _Search(claim)
        elif commit.speaks_of_undoing and len(commit.parents) == 1:
            in_own_words[commit.id] = repository.exactly_undone_by(commit, _COMPARED)
    unfinished = set(searches)
    # A search begins when the pass reaches its revert, so it finds the latest match before that.
    for_hash: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    for_subject: defaultdict[str, list[str]] = defaultdict(list)
    history = repository.walk(list(searches)).ids if searches else []
    for commit in _readable(repository, history):
        matched = []
        for name, revert in for_hash.get(commit.id[:_SHORTEST_HASH], ()):
            if commit.id.startswith(name):
                searches[revert].by_hash.setdefault(name, _standing_for(repository, commit))
                matched.append(revert)
        for subject in _subjects(commit) if for_subject else ():
            for revert in for_subject.pop(subject, ()):
                searches[revert].by_subject = _standing_for(repository, commit)
                matched.append(revert)
        unfinished.difference_update(revert for revert in matched if searches[revert].is_over)
        if not unfinished:
            break
        if search := searches.get(commit.id):
            for name in search.claim.hashes:
                for_hash[name[:_SHORTEST_HASH]].append((name, commit.id))
            if search.claim.subject:
                for_subject[search.claim.subject].append(commit.id)
    return in_own_words | {revert: search.result() for revert, search in searches.items()}


def _readable(repository: Repository, ids: Sequence[str]) -> Iterable[Commit]:
    return (commit for commit in repository.commits(ids) if isinstance(commit, Commit))


def _subjects(commit: Commit) -> set[str]:
    """A merged pull request also goes by its title."""
    title = commit.text.partition("\n")[0] if commit.is_merge else commit.subject
    return {comparable(commit.subject), comparable(title)}


def _standing_for(repository: Repository, commit: Commit) -> list[str]:
    """A routine merge is not learned, so to undo it is to undo the commits that it brought."""
    return repository.merged_by(commit, _MOST_REVERTED) if commit.is_routine_merge else [commit.id]
