import asyncio
import json
from datetime import timedelta

import pytest
from arq.constants import job_key_prefix

from brain.bus import keys
from brain.bus.client import Bus, new_call
from brain.gateway.dispatch import Dispatcher
from brain.schemas.catalogue import EVERY_TOOL
from brain.schemas.errors import Unavailable
from brain.schemas.leases import LOCK_FORCE_RELEASE, OnPath
from brain.schemas.memory import GET, REMEMBER, SAVE_DECISION, ById, Remember, SaveDecision
from brain.schemas.tool import Caller, Queue
from brain.store.database import Database
from brain.workers.duties import Services
from brain.workers.runner import duties_of


@pytest.fixture
async def bus(brain):
    made = Bus(brain.settings)
    yield made
    await made.close()


@pytest.fixture
def caller(project):
    return Caller(project=project, agent="first", session="s")


async def test_every_tool_has_one_handler_on_the_queue_it_declared(brain, bus):
    services = Services(brain.settings, Database(brain.settings.postgres_address), bus)
    handled = [(r.tool.name, kind) for kind in Queue for r in duties_of(kind, services).routes]
    handled += [(name, None) for name in Dispatcher(brain.settings).handlers]
    assert sorted(handled) == sorted((tool.name, tool.queue) for tool in EVERY_TOOL.values())


async def test_a_call_delivered_twice_has_one_effect(bus, caller):
    call = new_call(Remember(content="Delivered twice."), caller)
    first, second = [await bus.send(REMEMBER, call, 10) for _ in range(2)]
    assert (second["id"], second["duplicate"]) == (first["id"], False)
    assert (await bus.ask(GET, ById(id=first["id"]), caller)).priority == 0.5


async def test_a_decision_that_arrives_late_does_not_displace_a_later_one(bus, caller):
    late = new_call(SaveDecision(topic="day", content="Monday"), caller)
    late.at -= timedelta(minutes=1)
    current = await bus.ask(SAVE_DECISION, SaveDecision(topic="day", content="Friday"), caller)
    overtaken = await bus.send(SAVE_DECISION, late, 10)
    stored = await bus.ask(GET, ById(id=overtaken["memoryId"]), caller)
    assert stored.superseded_by == current.memory_id


async def test_a_job_from_arqs_own_enqueue_is_json_and_runs_without_a_ring(bus, caller):
    """The contract with arq: our scripts and its own code agree on keys and payloads."""
    call = new_call(Remember(content="No ring."), caller)
    await bus.redis.arq.enqueue_job(
        *("remember", call.to_json(), "contract", 0),
        _job_id=call.id,
        _queue_name=keys.queue(Queue.SESSION),
        _defer_by=0.2,
    )
    assert json.loads(await bus.redis.command("GET", job_key_prefix + call.id))["f"] == "remember"
    (reply,) = await bus.redis.pop(keys.replies("contract"), 1, 10)
    assert json.loads(reply)["result"]["success"]


async def test_an_unanswered_lease_call_says_whether_to_repeat(unstarted, caller):
    dispatcher = Dispatcher(unstarted.settings)
    with pytest.raises(Unavailable, match=r"Redis is not answering.*not safe to repeat"):
        await dispatcher.call(LOCK_FORCE_RELEASE, OnPath(file_path="a.py"), caller)
    await dispatcher.close()


async def test_no_key_is_left_without_an_expiry(bus, caller):
    await asyncio.gather(*(bus.ask(REMEMBER, Remember(content=f"n{n}"), caller) for n in range(50)))
    names = [key.decode() for key in await bus.redis.command("KEYS", "*")]
    lasting = {name for name in names if await bus.redis.command("TTL", name) == -1}
    assert lasting <= keys.LASTING
