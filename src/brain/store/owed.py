"""Whether the database has work under way or waiting."""

from functools import partial
from typing import cast

from brain.store import embeddings
from brain.store.database import Connection, for_upkeep
from brain.store.queries import query

_sql = partial(query, "owed")


async def any_work(address: str, *, with_vectors: bool) -> bool:
    async with for_upkeep(address) as db:
        if await db.fetchval(_sql("upkeep_under_way")) or await db.fetchval(_sql("terms_owed")):
            return True
        return with_vectors and bool(
            await embeddings.any_due(cast(Connection, db))
            or await db.fetchval(_sql("vectors_under_way"))
        )
