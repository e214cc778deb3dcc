"""The one way in for episodes, from a reader or from an export."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from brain.schemas.episodes import Episode
from brain.store import episodes
from brain.store.database import Connection
from brain.store.episodes import Indexed, Present


@dataclass
class Changes:
    added: list[Indexed] = field(default_factory=list)
    updated: list[Indexed] = field(default_factory=list)
    replaced: list[int] = field(default_factory=list)
    """The rows that `updated` takes the place of."""


async def indexed(project: str, learned: Sequence[tuple[Episode, str | None]]) -> list[Indexed]:
    """Each comes with its learner. Of two with one id, the later counts."""

    def index() -> list[Indexed]:
        return list({e.id: episodes.indexed(project, e, by) for e, by in learned}.values())

    return await asyncio.to_thread(index) if learned else []


async def changes(
    db: Connection, project: str, rows: Sequence[Indexed], *, may_update: bool
) -> Changes:
    found, present = Changes(), await episodes.present(db, project, (row.id for row in rows))
    for row in rows:
        if not (old := present.get(row.id)):
            found.added.append(row)
        elif may_update and old.hash != row.hash and _may_replace(row, old):
            found.updated.append(row)
            found.replaced.append(old.seq)
    return found


def _may_replace(row: Indexed, old: Present) -> bool:
    """Only the token that sent an episode can change it. Any can supply a commit's files."""
    completes = old.source == row.source == "git" and not old.has_files and row.files != "[]"
    # A forked session has copies of its origin's turns, which count only if they go further.
    is_copy = json.loads(row.details).get("session") != old.session and row.length <= old.length
    return completes or (old.learner == row.learner and not is_copy)


async def save(db: Connection, scope_id: int, found: Changes) -> None:
    """After `episodes.lock`."""
    await episodes.remove(db, scope_id, found.replaced)
    await episodes.add(db, scope_id, [*found.added, *found.updated])
