"""A notice reaches its agent once, however the calls before that reply have ended."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from brain.bus import keys
from brain.core.quoting import wrap
from brain.gateway.dispatch import Dispatcher
from brain.schemas.catalogue import EVERY_TOOL
from brain.schemas.errors import BrainError, Forbidden, Unavailable
from brain.schemas.tool import Caller
from tests.harness import eventually
from tests.servers import redis_of
from tests.team.http import Visitor

WAIT = {"filePath": "busy.py", "waitMs": 30_000}


@pytest.fixture
async def gateway(brain):
    made = Dispatcher(brain.settings)
    yield made
    await made.close()


def calls_of(gateway, project, name, **more):
    caller = Caller(project=project, agent=name, session=f"{project}-{name}", **more)
    return lambda tool, **given: gateway.call(
        EVERY_TOOL[tool], EVERY_TOOL[tool].parse(given), caller
    )


@pytest.fixture(params=[None, "ci"], ids=["local", "with a token"])
async def holder(request, gateway, project):
    """Makes the calls of an agent whose lease has just been forced."""
    own = calls_of(gateway, project, "holder", token=request.param, every_project=False)
    other = calls_of(gateway, project, "other")
    await own("lock_acquire", filePath="a.py")
    await other("lock_acquire", filePath="busy.py")
    await other("lock_force_release", filePath="a.py")
    return own


async def is_told_once(call, what="force-released", earlier=()):
    replies = [*await asyncio.gather(*(call("lock_list") for _ in range(5))), await call("list")]
    (notice,) = [notice for reply in [*earlier, *replies] for notice in reply.get("notices", ())]
    return what in notice


async def test_after_calls_that_a_worker_refused_or_never_answered(
    brain, gateway, holder, monkeypatch
):
    with pytest.raises(Forbidden):
        await holder("remember", content="For all.", scope="global")
    with monkeypatch.context() as patch, brain.paused("recall"), pytest.raises(Unavailable):
        patch.setattr(gateway.bus, "deadline_s", lambda _: 0.2)
        await holder("list")
    assert await is_told_once(holder)


@pytest.mark.parametrize("turns", [1, 2, 3, 5, 8, 13, 21, 34])
async def test_after_a_call_that_was_cancelled_at_any_point(holder, turns):
    call = asyncio.create_task(holder("lock_list"))
    for _ in range(turns):
        await asyncio.sleep(0)
    if call.cancel():
        await asyncio.wait([call])
        assert await is_told_once(holder)
    else:
        assert call.result()["notices"] and "notices" not in await holder("lock_list")


async def test_after_calls_whose_replies_no_agent_reads(holder):
    for tool in ("retrospective", "board", "list_projects", "overview"):
        assert "notices" not in await holder(tool)
    assert await is_told_once(holder)


async def test_with_or_after_the_refusal_of_an_echo(holder):
    reply = await holder("remember", content=wrap(["- a line"], "en"))
    assert reply["success"] is False
    assert await is_told_once(holder, earlier=[reply])


async def test_of_a_wipe_that_a_failing_call_was_the_first_to_see(gateway, project):
    own = calls_of(gateway, project, "holder", every_project=False)
    await own("lock_acquire", filePath="a.py")
    epoch = await gateway.bus.redis.command("GETSET", keys.EPOCH, "after a wipe")
    try:
        with pytest.raises(Forbidden):
            await own("remember", content="For all.", scope="global")
    finally:
        await gateway.bus.redis.command("SET", keys.EPOCH, epoch)
    assert await is_told_once(own, "Redis was reset")


async def test_of_a_redaction_with_the_error_of_its_own_call(gateway, project):
    own = calls_of(gateway, project, "holder", every_project=False)
    with pytest.raises(Forbidden) as failure:
        await own("remember", content="postgres://app:Zq8vLx2mPw@db/app", scope="global")
    assert "redacted" in BrainError.from_json(failure.value.to_json()).notices[0]
    assert "notices" not in await own("list")


@pytest.fixture(scope="module")
def url(stack):
    yield stack.serve()
    stack.stop_servers()


@pytest.mark.parametrize("how", ["/mcp hung up", "/mcp cancelled", "/api/call hung up"])
def test_after_a_call_over_http_that_its_caller_gave_up(brain, url, project, agent, how):
    visitor = Visitor(url, **{"X-Brain-Project": project})
    caller = {"project": project, "session": f"http-{project}"}
    visitor.http.headers["X-Brain-Session"] = project

    def wait():
        if how.startswith("/api"):
            return visitor.api("lock_acquire", WAIT, **caller)
        return visitor.post("lock_acquire", **WAIT)

    with visitor.http, redis_of(brain) as redis, ThreadPoolExecutor() as pool:
        visitor.call("lock_acquire", filePath="a.py")
        agent.call("lock_acquire", filePath="busy.py")
        agent.call("lock_force_release", filePath="a.py")
        visitor.http.timeout = 60 if "cancelled" in how else 0.5
        waiting = pool.submit(wait)
        eventually(lambda: redis.exists(f"brain:waiters:{project}"))
        visitor.http.timeout = 60
        if "cancelled" in how:
            cancel = {"method": "notifications/cancelled", "params": {"requestId": 1}}
            visitor.http.post("/mcp", content=json.dumps({"jsonrpc": "2.0", **cancel}))
        else:
            assert isinstance(waiting.exception(), httpx2.ReadTimeout)
        eventually(lambda: not redis.exists(f"brain:waiters:{project}"))
        if "cancelled" in how:
            waiting.result()
        assert "force-released" in visitor.call("list")["notices"][0]
        assert "notices" not in visitor.call("list")
