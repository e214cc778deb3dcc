"""Tokenises again the memories that a migration has listed, which SQL alone cannot do."""

from brain.schemas.memory import LONG_WRITE_S
from brain.store import indexing, memories
from brain.store.database import Database

_BATCH = 50


class Reindexing:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def reindex_listed(self) -> None:
        while True:
            async with self._database.connection() as db:
                batch = await memories.to_reindex(db, _BATCH)
            if not batch:
                return
            tokeniser = indexing.Tokeniser()
            await tokeniser.rows(batch)
            for listed in batch:
                async with self._database.transaction(LONG_WRITE_S) as db:
                    await memories.lock_unchanged(db, listed.project)
                    if memory := await memories.by_id(db, listed.project, listed.id):
                        await indexing.refresh(db, memory, tokeniser)
                    await memories.unlist(db, listed.id)
