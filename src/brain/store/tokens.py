"""Access tokens, of which only hashes are kept."""

from functools import partial

from brain.schemas.access import Grant, Verified
from brain.store.database import Connection
from brain.store.queries import query

_sql = partial(query, "tokens")


async def add(db: Connection, digest: str, grant: Grant) -> bool:
    """False if the name or the token is taken."""
    return bool(await db.fetchval(_sql("add"), digest, grant.name, grant.role, grant.projects))


async def verify(db: Connection, digest: str) -> Verified:
    row = await db.fetchrow(_sql("in_force"), digest)
    return Verified(grant=Grant(**row) if row else None, in_use=await db.fetchval(_sql("in_use")))


async def every(db: Connection) -> list[Grant]:
    return [Grant(**row) for row in await db.fetch(_sql("all"))]


async def names(db: Connection) -> set[str]:
    """Of those in force."""
    return {grant.name for grant in await every(db) if grant.revoked_at is None}


async def revoke(db: Connection, name: str) -> list[str]:
    """The hashes of the tokens of that name."""
    return [row[0] for row in await db.fetch(_sql("revoke"), name)]


async def known(db: Connection, digest: str) -> bool:
    """In force or revoked."""
    return bool(await db.fetchval(_sql("known"), digest))
