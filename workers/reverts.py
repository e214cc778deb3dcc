"""Commits that were undone, and the commits that undid them."""

from collections.abc import Sequence

from brain.core import episodes
from brain.store import episode_search
from brain.store.database import Connection
from brain.store.episode_search import History, Selection, Stored

_MOST_REVERTS = 200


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
