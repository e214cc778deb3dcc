"""What is kept only for a while."""

from datetime import UTC, datetime, timedelta

from brain.bus import presence
from brain.schemas.tool import ATTENDED
from brain.store import calls, mail, memories
from brain.workers.duties import Services

_GRACE_S = 15
_UNATTENDED_SESSION = timedelta(days=1)
_CALLS_KEPT = timedelta(days=8)
"""Longer than a call can wait in Redis, parked or not."""
_MAIL_KEPT = timedelta(days=30)


class Expiry:
    def __init__(self, services: Services) -> None:
        self._database, self._redis = services.database, services.bus.redis

    async def drop_ended_sessions(self) -> None:
        """For sessions that did not say goodbye: killed, or never more than a run of calls."""
        async with self._database.connection() as db:
            found = await memories.sessions_with_memories(db)
        gone = await presence.gone(self._redis, (session for _, session, _ in found), _GRACE_S)
        for project, session, newest in found:
            quiet = datetime.now(UTC) - newest > _UNATTENDED_SESSION
            if session in gone or (quiet and not session.startswith(ATTENDED)):
                async with self._database.transaction(60) as db:
                    await memories.drop_session(db, project, session)

    async def drop_old_mail(self) -> None:
        async with self._database.connection(600) as db:
            await mail.prune(db, _MAIL_KEPT)

    async def forget_old_calls(self) -> None:
        async with self._database.connection(600) as db:
            await calls.prune(db, _CALLS_KEPT)
