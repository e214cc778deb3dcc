import asyncio

import pytest

from brain.bus import failing_work
from brain.bus.failing_work import FailingWork
from brain.schemas.errors import Invalid, Misconfigured, Unavailable, Upgrading
from brain.workers import chores
from brain.workers.chores import CONTEXT_KEY, Chores, every


@pytest.mark.parametrize(
    ("error", "at_once", "later"),
    [
        (KeyError("a private note"), ["KeyError."], ["KeyError."]),
        (Invalid("a private note"), ["Invalid."], ["Invalid."]),
        (Misconfigured("Cannot write /a."), ["Cannot write /a."], ["Cannot write /a."]),
        (Unavailable("Postgres is down."), [], ["Postgres is down."]),
        (Upgrading("Wait."), [], []),
    ],
)
def test_what_is_reported_of_an_error(monkeypatch, caplog, error, at_once, later):
    failing = FailingWork()
    failing.failed("sweep", error)
    assert [found.error for found in failing.report()] == at_once
    monkeypatch.setattr(failing_work, "_OUTAGE_GRACE_S", 0)
    failing.failed("sweep", error)
    assert [found.error for found in failing.report()] == later
    assert "private" not in caplog.text


async def test_an_hourly_step_that_fails_stops_no_other_and_is_tried_until_it_works(monkeypatch):
    monkeypatch.setattr(chores, "_PAUSE_S", 0.01)
    failing, ran, dated = FailingWork(), [], set()

    async def flaky():
        ran.append("flaky")
        dated.update(found.since for found in failing.report())
        if ran.count("flaky") < 4:
            raise OSError

    async def sound():
        ran.append("sound")

    await every(3600, flaky, sound, name="tidy").coroutine({CONTEXT_KEY: Chores(failing)})
    assert ran == ["flaky", "sound"] and [f.name for f in failing.report()] == ["tidy.flaky"]
    async with asyncio.timeout(10):
        while failing.report():
            await asyncio.sleep(0.01)
    assert ran == ["flaky", "sound", "flaky", "flaky", "flaky"] and len(dated) == 1
