"""Commits that were undone, and the commits that undid them."""

from collections.abc import Sequence

from brain.core import attempts, episodes
from brain.schemas.history import RevertedAttempt
from brain.store import episode_search
from brain.store.database import Connection
from brain.store.episode_search import History, Selection, Stored
from brain.store.episodes import present
from brain.workers.episode_finder import Found

_MOST_REVERTS = 200
_MOST_CITED = 3


async def among(db: Connection, project: str, found: Sequence[Found]) -> list[RevertedAttempt]:
    """The undone attempts that the best of these episodes are, or undid."""
    likely = [one.stored.episode for one in found if not one.evidence.weak]
    ids = list(dict.fromkeys(commit for one in likely for commit in one.reverts or [one.id]))
    if not ids or not (history := await episode_search.history(db, project)):
        return []
    if not (undone := await undoing(db, history, ids)):
        return []
    seqs = [one.seq for one in (await present(db, project, undone)).values()]
    tried = {one.episode.id: one.episode for one in await episode_search.by_seqs(db, seqs)}
    standing = [one for one in likely if one.kind == "commit" and one.id not in undone]
    return [
        attempts.cited(commit, tried.get(commit), revert.episode)
        for commit, revert in undone.items()
        if commit not in tried or attempts.stayed_undone(tried[commit], revert.episode, standing)
    ][:_MOST_CITED]


async def undoing(db: Connection, history: History, ids: Sequence[str]) -> dict[str, Stored]:
    """For each of the commits that is undone today, its revert. A revert can be reverted too."""
    reverts: list[Stored] = []
    asked = list(ids)
    while asked and len(reverts) < _MOST_REVERTS:
        only = Selection([[*map(episodes.reverting, asked)]])
        found = await episode_search.marked(db, history, only, _MOST_REVERTS)
        reverts += found
        asked = [one.episode.id for one in found]
    undone: dict[str, Stored] = {}
    for revert in reversed(reverts):  # Those that undo others come first.
        if revert.episode.id not in undone:
            undone |= dict.fromkeys(revert.episode.reverts, revert)
    return {commit: undone[commit] for commit in ids if commit in undone}
