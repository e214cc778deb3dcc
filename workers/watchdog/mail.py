"""Raises the flags for mail that Redis has lost, or that a dying worker left unflagged."""

from datetime import timedelta

from brain.bus import mail_flags
from brain.store import mail
from brain.workers.duties import Services
from brain.workers.outbox import refill_flags

_RECENT = timedelta(minutes=1)
"""Older mail has had its flag checked many times."""


class MailCare:
    def __init__(self, services: Services) -> None:
        self._database, self._redis = services.database, services.bus.redis

    async def flag_mail(self) -> None:
        await refill_flags(self._database, self._redis)
        async with self._database.connection() as db:
            await mail_flags.add(self._redis, await mail.with_recent_mail(db, _RECENT))
