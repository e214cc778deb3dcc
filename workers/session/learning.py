"""Storing and removing what readers of git and of transcripts send."""

from contextlib import suppress

from brain.bus import backlog_bell
from brain.schemas.episodes import Learn, Learned, Unlearn, Unlearned
from brain.schemas.errors import BrainError
from brain.schemas.memory import LONG_WRITE_S
from brain.schemas.tool import Call
from brain.store import calls, episodes
from brain.store.database import Connection
from brain.workers import episode_writer
from brain.workers.duties import Services
from brain.workers.session import corrections

_NEXT_BATCH_MS = 1500
"""Embedding holds back for this long after a full batch, so that keywords are ready sooner."""
_FULL_BATCH = 10
"""As few of the longest turns fill one."""
_REMOVED_AT_ONCE = 2000


class Learning:
    def __init__(self, services: Services) -> None:
        self._database, self._redis = services.database, services.bus.redis

    async def learn(self, call: Call, request: Learn) -> Learned:
        project, token = call.caller.project, call.caller.token
        rows = await episode_writer.indexed(project, [(one, token) for one in request.episodes])

        async def write(db: Connection) -> Learned:
            scope_id = await episodes.lock(db, project, call.caller.label)
            changes = await episode_writer.changes(db, project, rows, may_update=True)
            await episode_writer.save(db, scope_id, changes)
            await episodes.save_bookmarks(db, scope_id, request.kind, token, request.bookmarks)
            new = {row.id for row in changes.added}
            turns = [one for one in request.episodes if one.id in new]
            suggested = await corrections.suggest_rules(db, call.caller, turns)
            return Learned(added=len(new), updated=len(changes.updated), suggested=suggested)

        reply = await calls.once(self._database, call.id, Learned, write, LONG_WRITE_S)
        with suppress(BrainError):  # The watchdog rings for whatever is missed.
            await backlog_bell.ring(self._redis, _NEXT_BATCH_MS * (len(rows) >= _FULL_BATCH))
        return reply

    async def unlearn(self, call: Call, request: Unlearn) -> Unlearned:
        """Commits are the whole team's, and a turn is its sender's."""
        project, kind = call.caller.project, request.kind
        owner = call.caller.token if kind == "turn" else None

        async def write(db: Connection) -> Unlearned:
            scope_id = await episodes.lock(db, project, call.caller.label)
            if request.ids is None:
                await episodes.drop_bookmarks(db, scope_id, kind, owner)
                seqs = await episodes.removable(db, scope_id, kind, owner, _REMOVED_AT_ONCE)
            else:
                seqs = [
                    one.seq
                    for one in (await episodes.present(db, project, request.ids)).values()
                    if (one.source == "git") == (kind == "commit") and owner in (None, one.learner)
                ]
            await episodes.remove(db, scope_id, seqs)
            if kind == "turn":
                await corrections.withdraw_orphans(db, project)
            more = request.ids is None and len(seqs) == _REMOVED_AT_ONCE
            return Unlearned(removed=len(seqs), more=more)

        return await calls.once(self._database, call.id, Unlearned, write, LONG_WRITE_S)
