"""The backup before a migration, and the files that a restore refuses."""

import asyncio
import os
import random
import resource
import secrets
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import pytest

from brain.migrations.runner import Migration, migrate, shipped
from brain.schemas.errors import Invalid, Misconfigured
from brain.settings.home import Home
from brain.store import backup_file, backups, database, owed, restoring
from brain.store.database import Database, for_upkeep
from tests.upkeep.files import rewritten

A_TOKEN = "INSERT INTO tokens (hash, name, role, projects) VALUES ($1, $1, 'read', '{}')"


@pytest.fixture
async def old(brain, tmp_path):
    """A database with the first release's schema and no data, and a home."""
    name = f"d{secrets.token_hex(4)}"
    async with for_upkeep(brain.settings.postgres_address) as db:
        await db.execute(f"CREATE DATABASE {name}")
    address = brain.settings.postgres_address.replace("/postgres?", f"/{name}?")
    async with for_upkeep(address) as db:
        await migrate(db, shipped()[:5])
        home = Home(tmp_path / "home")
        yield SimpleNamespace(
            db=db,
            address=address,
            home=home,
            migrate=lambda **how: Database(address, home=home).migrate(**how),
            backups=lambda: sorted(home.path.glob("backups/*")),
        )


@pytest.fixture
async def file(old, tmp_path):
    await old.db.execute(A_TOKEN, "ci")
    old.home.archives.mkdir(parents=True)
    (old.home.archives / "sessions-1.json").write_text("{}")
    await backups.write(old.db, old.home, tmp_path / "whole.zip")
    return tmp_path / "whole.zip"


async def nothing():
    pass


async def test_a_database_without_data_is_migrated_without_one(old):
    assert await old.migrate() and not old.backups()


async def test_racing_starters_make_one_and_it_is_restored_and_migrated(old):
    await old.db.execute(A_TOKEN, "before")
    await asyncio.gather(*(old.migrate() for _ in range(5)))
    (made,) = old.backups()
    await old.db.execute(A_TOKEN, "after")
    with backup_file.reading(made) as backup:
        assert backup.migrations == shipped()[:5]
        await restoring.restore(old.db, old.home, backup, nothing)
    assert await old.db.fetchval("SELECT array_agg(name) FROM tokens") == ["before"]
    assert await old.db.fetchval("SELECT count(*) FROM migrations") == len(shipped())


async def test_a_failing_migration_is_backed_up_again_only_after_a_write(old, monkeypatch):
    failing = [*shipped(), Migration("900_x.sql", "SELECT 1 / 0")]
    monkeypatch.setattr(database, "shipped", lambda: failing)
    await old.db.execute(A_TOKEN, "ci")
    for expected in (1, 2):
        for _ in range(2):
            with pytest.raises(Misconfigured, match="900_x"):
                await old.migrate()
        assert len(old.backups()) == expected
        await old.db.execute("INSERT INTO calls (id, outcome) VALUES ($1, '{}')", str(expected))


async def test_only_the_latest_automatic_ones_are_kept(old):
    folder = backups.create_folder(old.home)
    earlier = [folder / f"before-upgrade-202{year}0101T000000Z-0.zip" for year in range(6)]
    for path in (*earlier, mine := folder / "brain-20190101T000000Z.zip"):
        path.touch()
    await old.db.execute(A_TOKEN, "ci")
    await old.migrate()
    assert len(old.backups()) == 6 and {*earlier[2:], mine} < set(old.backups())


@contextmanager
def no_room_for_a_file():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


async def test_without_room_for_it_nothing_is_migrated_until_the_user_says_so(old):
    await old.db.execute(
        "INSERT INTO tokens (hash, name, role, projects)"
        " SELECT md5(n::text), n, 'read', '{}' FROM generate_series(1, 30000) n"
    )
    with pytest.raises(Misconfigured, match=r"waits for a backup.*too large.*--no-backup"):  # noqa: SIM117
        with no_room_for_a_file():
            await old.migrate()
    assert await old.db.fetchval("SELECT max(version) FROM migrations") == 5
    assert await old.migrate(back_up=False) and not old.backups()


async def test_upkeep_and_vectors_count_as_work_that_keeps_a_stack_up(old):
    await old.migrate()
    assert await owed.any_work(old.address, with_vectors=False)  # The fixture's connection.
    await old.db.execute("SET application_name = 'test'")
    async with asyncio.timeout(30):
        while await owed.any_work(old.address, with_vectors=True):
            await asyncio.sleep(0.05)
    await old.db.execute(
        "SET session_replication_role = replica;"  # Spares the row its passage.
        "INSERT INTO models (name, dimension, state) VALUES ('m', 1, 'serving');"
        "INSERT INTO backlog (passage_id, model_id, scope_id, memory_seq) VALUES (1, 1, 1, 1)"
    )
    assert await owed.any_work(old.address, with_vectors=True)


def refusal(path):
    with pytest.raises(Invalid) as refused, backup_file.reading(path):
        pass
    assert str(path) in str(refused.value)
    return str(refused.value)


def test_a_foreign_newer_or_incomplete_file_is_refused_by_name(file, tmp_path):
    other, checksums = tmp_path / "other", [migration.checksum for migration in shipped()]
    assert "cannot be read" in refusal(other)
    for content, why in [(b"", "not a backup"), (b'{"record": "start"}', "brain import")]:
        other.write_bytes(content)
        assert why in refusal(other)
    os.mkfifo(pipe := tmp_path / "pipe")
    assert "not a file" in refusal(pipe) and "not a file" in refusal(tmp_path)
    for why, parts, manifest in [
        ("not a backup", {"manifest.json": None}, {}),
        ("not a backup", {}, {"format": "another"}),
        ("newer brain", {}, {"version": 2, "tables": "of another shape"}),
        ("newer brain", {}, {"migrations": [*checksums, "next"]}),
        ("other migrations", {}, {"migrations": ["altered"]}),
        ("other parts", {"tables/tokens": None}, {}),
        ("other parts", {"../beside": b""}, {}),
        ("other tables", {"tables/pg_authid": b""}, {"tables": {"pg_authid": 0}}),
        ("archive's name", {"archives/../up.json": b""}, {"archives": ["../up.json"]}),
    ]:
        assert why in refusal(rewritten(file, other, parts, **manifest))


def test_no_cut_is_accepted_and_no_changed_byte_changes_what_is_read(file, tmp_path):
    def content(path):
        with backup_file.reading(path) as backup:
            tables = [backup.table(name).read() for name in backup.manifest.tables]
            return backup.manifest, tables, backup.archive("sessions-1.json").read()

    whole, expected, other = file.read_bytes(), content(file), tmp_path / "other"
    chance = random.Random(1)
    for at in chance.sample(range(len(whole)), 150):
        other.write_bytes(whole[:at])
        refusal(other)
        other.write_bytes(
            whole[:at] + bytes([whole[at] ^ chance.randint(1, 255)]) + whole[at + 1 :]
        )
        with suppress(Invalid):
            assert content(other) == expected
