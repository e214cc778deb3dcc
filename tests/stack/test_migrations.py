import asyncio
import secrets
from contextlib import suppress
from urllib.parse import urlsplit

import asyncpg
import pytest

from brain.migrations.runner import Migration, migrate, shipped
from brain.schemas.errors import Misconfigured, Upgrading
from brain.store import database
from brain.store.database import Database


@pytest.fixture
async def connect(brain):
    """Opens connections to an empty database."""
    address, name = brain.settings.postgres_address, f"d{secrets.token_hex(4)}"
    opened = [await asyncpg.connect(address)]
    await opened[0].execute(f"CREATE DATABASE {name}")

    async def another():
        opened.append(await asyncpg.connect(address, database=name))
        return opened[-1]

    yield another
    for connection in opened:
        await connection.close()


async def test_starters_that_race_apply_each_migration_once(connect):
    connections = [await connect() for _ in range(6)]
    applied = await asyncio.gather(*(migrate(connection, shipped()) for connection in connections))
    assert sorted(name for names in applied for name in names) == [m.name for m in shipped()]


async def test_a_kill_in_mid_migration_leaves_nothing_half_done(connect):
    victim, survivor = await connect(), await connect()
    fatal = "CREATE TABLE half (); SELECT pg_terminate_backend(pg_backend_pid())"
    with pytest.raises((asyncpg.PostgresError, asyncpg.InterfaceError)):
        await migrate(victim, [*shipped(), Migration("900_half.sql", fatal)])
    whole = Migration("900_half.sql", "CREATE TABLE half ()")
    assert await migrate(survivor, [*shipped(), whole]) == ["900_half.sql"]


async def test_a_newer_or_altered_database_is_refused(connect):
    connection = await connect()
    await migrate(connection, [*shipped(), Migration("900_future.sql", "SELECT 1")])
    with pytest.raises(Misconfigured, match="version 900, which is newer"):
        await migrate(connection, shipped())
    with pytest.raises(Misconfigured, match=r"900_future\.sql differs"):
        await migrate(connection, [*shipped(), Migration("900_future.sql", "SELECT 2")])


@pytest.fixture
async def empty_database(brain, connect):
    name = await (await connect()).fetchval("SELECT current_database()")
    address = urlsplit(brain.settings.postgres_address)
    made = Database(f"postgresql://{address.netloc}/{name}?{address.query}")
    yield made
    made.close()


@pytest.fixture
def ship(monkeypatch):
    """Adds a migration to the release. Any upgrade counts as a long one."""

    def add(sql):
        monkeypatch.setattr(database, "_SHORT_UPGRADE_S", 0.01)
        monkeypatch.setattr(database, "shipped", lambda: [*shipped(), Migration("900_x.sql", sql)])

    return add


async def first_outcome_but_upgrading(opened):
    async with asyncio.timeout(30):
        while True:
            with suppress(Upgrading):
                async with opened.connection(limit_s=2) as db:
                    return await db.fetchval("SELECT max(version) FROM migrations")
            await asyncio.sleep(0.05)


async def test_a_migration_outlives_the_call_that_started_it_and_the_servers_limits(
    connect, empty_database, ship
):
    other = await connect()
    name = await other.fetchval("SELECT current_database()")
    await other.execute(f"ALTER DATABASE {name} SET lock_timeout = '50ms'")
    await other.execute("CREATE SEQUENCE starts; SELECT pg_advisory_lock(1)")
    ship("SELECT nextval('starts'); SELECT pg_advisory_xact_lock(1)")
    starter = asyncio.create_task(empty_database.open())
    async with asyncio.timeout(30):
        while not await other.fetchval("SELECT is_called FROM starts"):
            await asyncio.sleep(0.02)
    starter.cancel()
    await asyncio.sleep(0.2)
    with pytest.raises(Upgrading, match=r"being upgraded: migration 900_x\.sql is running"):
        async with empty_database.connection():
            pass
    await other.execute("SELECT pg_advisory_unlock(1)")
    assert await first_outcome_but_upgrading(empty_database) == 900
    assert await other.fetchval("SELECT last_value FROM starts") == 1
    assert empty_database.upgrade is None


async def test_a_migration_that_fails_while_nobody_waits_is_named_without_its_data(
    empty_database, ship
):
    ship("SELECT pg_sleep(0.3); SELECT 'a private note'::text::integer")
    with pytest.raises(Misconfigured, match=r"900_x\.sql with InvalidTextRep") as failure:
        await first_outcome_but_upgrading(empty_database)
    assert "private" not in str(failure.value)
