import json
import sys

import jsonschema
import mcp
import psutil
import pytest

from brain.schemas.catalogue import TOOLS
from tests.harness import BRAIN, Agent, ToolError, eventually
from tests.servers import redis_of

NO_SDK = 'sys.modules["mcp"] = sys.modules["mcp_types"] = None'
REVISION = "io.modelcontextprotocol/protocolVersion"
STATELESS = {REVISION: "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("remember", {}, "`content` is required"),
        ("remember", {"content": " \n"}, "`content` is empty"),
        ("remember", {"content": "x" * 200_001}, "`content` has 200,001 .* 200,000"),
        ("remember", {"content": "a\0b"}, "`content` has a NUL .* position 1"),
        ("remember", {"content": "a\ud800"}, "`content` has a lone surrogate"),
        ("remember", {"content": "a", "tags": ["\0"]}, "`tags.0` has a NUL"),
        ("remember", {"content": "a", "session": "\udfff"}, "`session` has a lone surrogate"),
        ("remember", {"content": "a", "type": "idea"}, "`type`.*'lesson'"),
        ("remember", {"content": "a", "priority": 1.5}, "`priority`.*less than or equal to 1"),
        ("remember", {"content": "a", "priority": "nan"}, "`priority`"),
        ("remember", {"content": "a", "createdAt": "01/02/2026"}, "`createdAt`"),
        ("remember", {"content": "a", "createdAt": "2026"}, "`createdAt` is ambiguous"),
        ("remember", {"content": "a", "tags": '["a", '}, "`tags` looks like a JSON list"),
        ("search", {"query": "a", "limit": 51}, "`limit`.*50"),
        (
            "search",
            {"query": "a", "since": "2026-02-01", "until": "2026-01-01"},
            "`since` is later",
        ),
        ("search", {"query": "a", "limit": True}, "`limit`.*number"),
        ("search", {"query": "a", "\ud800": 1}, "argument"),
        ("semantic_recall", {"query": "a", "topk": 3}, "Unknown argument `topk`.*top_k"),
        ("rememberr", {}, "Unknown tool.*brain_remember"),
        ("remember", {"content": "x" * 5_000_000}, "over the limit of 4,194,304 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_by_name_and_the_next_call_runs(
    shared_agent, tool, arguments, message
):
    before = shared_agent.call("list")["total"]
    with pytest.raises(ToolError, match=message):
        shared_agent.call(tool, **arguments)
    assert shared_agent.call("list")["total"] == before


def test_a_line_that_is_no_message_is_answered(shared_agent):
    for line in (b"{oops", b"\xff", b'{"id": 7, "params": ' + b"[" * 100_000):
        shared_agent.send(line)
        assert shared_agent.receive()["error"]["message"]


def test_lists_arrive_in_any_form(shared_agent):
    for number, tags in enumerate((["ci", "flaky"], '["ci", "flaky"]', "ci, flaky", "ci")):
        stored = shared_agent.remember(f"note {number}", tags=tags)
        expected = ["ci"] if tags == "ci" else ["ci", "flaky"]
        assert shared_agent.call("get", id=stored)["tags"] == expected


def test_schemas_are_plain_objects_and_small(shared_agent):
    tools = shared_agent.request("tools/list")["tools"]
    for tool in tools:
        schema = tool["inputSchema"]
        jsonschema.Draft202012Validator.check_schema(schema)
        assert schema["type"] == "object" and schema.keys() <= {"type", "properties", "required"}
        assert all("type" in shape for shape in schema["properties"].values())
    shown = [{key: tool[key] for key in ("name", "description", "inputSchema")} for tool in tools]
    assert len(json.dumps(shown)) < 16_000


def test_empty_and_full_results_match_their_declarations(agent):
    def checked(tool, **arguments):
        result = agent.call(tool, **arguments)
        schema = TOOLS[tool].reply.model_json_schema(mode="serialization")
        jsonschema.validate(result, schema, format_checker=jsonschema.FormatChecker())
        return result

    stored = "none"
    for _ in ("empty", "full"):
        for tool in ("search", "recall", "semantic_recall"):
            result = checked(tool, query="cache")
            assert result["results"] or (
                result["empty"] and result["hint"] and result["nextAction"]
            )
        for tool in ("list", "memory_stats", "healthcheck"):
            checked(tool)
        checked("get", id=stored)
        checked("forget", id=stored)
        decided = checked("save_decision", topic="cache", content="Use one.")["memoryId"]
        stored = checked("remember", content="cache", tags="a", supersedes=decided)["id"]
        agent.until_embedded()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_sdk_client_lists_and_calls_tools(brain, project, mode):
    env = brain.env | {"BRAIN_PROJECT": project}
    server = mcp.StdioServerParameters(command=BRAIN[0], args=[*BRAIN[1:], "mcp"], env=env)
    async with mcp.Client(server, mode=mode) as client:
        listed = (await client.list_tools()).tools
        await client.call_tool("brain_remember", {"content": "Stored through the SDK."})
        result = await client.call_tool("brain_recall", {"query": "SDK"})
    assert [tool.name for tool in listed] == [f"brain_{name}" for name in TOOLS]
    assert json.loads(result.content[0].text)["results"][0]["author"].startswith("mcp-")


def test_a_library_that_writes_to_descriptor_one_does_not_reach_the_host(brain, project):
    noisy = """
import os, sys
from brain.__main__ import main
from brain.gateway.client import Client
call = Client.call
Client.call = lambda *given: (os.write(1, b"noise\\n"), print("noise", flush=True), call(*given))[2]
sys.argv[1:] = ["mcp"]
main()
"""
    agent = Agent(
        brain.env | {"BRAIN_PROJECT": project}, brain.folder, [sys.executable, "-c", noisy]
    )
    brain.agents.append(agent)
    assert agent.greet().call("list")["total"] == 0


def test_the_gateway_ends_when_its_input_closes(agent):
    agent.remember("One call first.")
    agent.process.stdin.close()
    eventually(lambda: agent.process.poll() is not None)
    assert agent.process.returncode == 0


def gateway_after(brain, project, code):
    """`brain mcp`, in a process that has run `code` first."""
    script = f"import os, sys\n{code}\nfrom brain.__main__ import main\nmain()"
    command = [sys.executable, "-P", "-c", script, "mcp"]
    brain.agents.append(Agent(brain.env | {"BRAIN_PROJECT": project}, brain.folder, command))
    return brain.agents[-1]


def with_and_without_the_sdk(brain, project):
    """Each of the two gateways dies if it takes the other's way."""
    no_shortcut = "from brain.gateway import replies; replies.reply = lambda *_: os._exit(1)"
    return gateway_after(brain, project, no_shortcut), gateway_after(brain, project, NO_SDK)


def test_a_result_is_the_same_with_and_without_the_sdk(brain, project):
    through_sdk, direct = with_and_without_the_sdk(brain, project)
    client = {"name": "test-host", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    ours = direct.request("initialize", **hello)
    through_sdk.request("ping")  # Before the handshake, it leaves the whole session to the SDK.
    theirs = through_sdk.request("initialize", **hello)
    theirs["capabilities"].pop("experimental", None)
    assert ours == theirs and ours["instructions"]
    for agent in (direct, through_sdk):
        agent.send({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def same(method, **params):
        result = direct.request(method, **params)
        assert result == through_sdk.request(method, **params)
        return result

    for _ in ("with the greeting", "later"):
        assert len(same("tools/list")["tools"]) == len(TOOLS)
    assert same("prompts/list")["prompts"] and same("resources/list")["resources"] == []
    text = '没有 "quotes" \\ \u2028 🙂'
    stored = direct.remember(text, tags="a")
    for call, is_error, expected in (
        ({"name": "brain_list"}, False, stored),
        ({"name": "brain_list", "arguments": None}, False, stored),
        ({"name": "brain_list", "arguments": {"tags": "b"}}, False, '"total":0'),
        ({"name": "brain_get", "arguments": {"id": "没有"}, "_meta": {"x": 1}}, False, "没有"),
        ({"name": "brain_get", "arguments": {"di": 1}}, True, "`di`"),
        ({"name": "brain_nothing", "_meta": {"progressToken": 1}}, True, "Unknown tool"),
    ):
        result = same("tools/call", **call)
        assert result["isError"] is is_error and expected in result["content"][0]["text"]
    assert through_sdk.call("list")["items"][0]["content"] == text


def test_the_stateless_revision_is_the_same_with_and_without_the_sdk(brain, project):
    through_sdk, direct = with_and_without_the_sdk(brain, project)
    with pytest.raises(ToolError):  # An unknown revision leaves the whole session to the SDK.
        through_sdk.request("server/discover", _meta=STATELESS | {REVISION: "2031-01-01"})

    def same(method, meta=STATELESS, **params):
        result = direct.request(method, _meta=meta, **params)
        assert result == through_sdk.request(method, _meta=meta, **params)
        return result

    for _ in ("with the greeting", "later"):
        assert same("server/discover")["supportedVersions"] == ["2026-07-28"]
        assert same("prompts/list")["prompts"] and same("resources/list")["resources"] == []
        assert len(same("tools/list")["tools"]) == len(TOOLS)
    assert not same("tools/call", name="brain_list")["isError"]
    assert same("tools/call", name="brain_get", arguments={"di": 1})["isError"]
    for gateway in (direct, through_sdk):
        lease = {"name": "brain_lock_acquire", "arguments": {"filePath": f"{id(gateway)}.py"}}
        for terminal, granted in (("one", True), ("two", False), ("one", True)):
            meta = STATELESS | {"x-codex-turn-metadata": {"session_id": terminal}}
            result = gateway.request("tools/call", _meta=meta, **lease)
            assert json.loads(result["content"][0]["text"])["success"] is granted


@pytest.mark.parametrize("first", ["server/discover", "tools/call"])
def test_the_sdk_joins_a_stateless_session_for_what_only_it_answers(brain, project, first):
    agent = brain.agent(project, greet=False)
    assert agent.request(first, name="brain_list", _meta=STATELESS)["resultType"] == "complete"
    assert agent.request("prompts/get", name="retrospective", _meta=STATELESS)["messages"]
    with pytest.raises(ToolError, match="_meta"):
        agent.request("tools/list")


def test_an_opening_that_comes_late_needs_no_sdk_either(brain, project):
    impatient = "from brain.gateway import greeting; greeting.greet = lambda *_: []"
    agent = gateway_after(brain, project, f"{NO_SDK}\n{impatient}")
    assert agent.request("server/discover", _meta=STATELESS)["instructions"]
    assert not agent.request("tools/call", name="brain_list", _meta=STATELESS)["isError"]


def test_arguments_that_are_no_object_are_refused(shared_agent):
    with pytest.raises(ToolError):
        shared_agent.request("tools/call", name="brain_list", arguments="no object")


def test_a_burst_of_calls_does_not_use_up_the_open_files(brain, project):
    limited = ["sh", "-c", 'ulimit -Sn 64; exec "$@"', "sh", *BRAIN, "mcp"]
    agent = Agent(brain.env | {"BRAIN_PROJECT": project}, brain.folder, limited)
    brain.agents.append(agent)
    agent.greet().call("lock_acquire", filePath="a.py", agentId="holder")
    waits = [{"filePath": "a.py", "waitMs": 500}] * 150
    assert {reply.get("lockedBy") for reply in agent.at_once("lock_acquire", waits)} == {"holder"}
    eventually(lambda: psutil.Process(agent.process.pid).num_fds() < 100)


@pytest.mark.parametrize("through_sdk", [False, True])
def test_a_cancelled_wait_takes_no_lease_and_leaves_the_line(brain, project, through_sdk):
    waiter = brain.agent(project, "waiter", greet=False)
    if through_sdk:
        waiter.request("ping")
    waiter.greet().call("lock_acquire", filePath="a.py", agentId="holder", ttlMs=60_000)
    asked = {"filePath": "a.py", "alsoPaths": ["b.py"], "waitMs": 50_000}
    wait = {"name": "brain_lock_acquire", "arguments": asked}
    waiter.send({"jsonrpc": "2.0", "id": "w", "method": "tools/call", "params": wait})
    with redis_of(brain) as redis:
        eventually(lambda: redis.exists(f"brain:waiters:{project}"))
    cancel = {"method": "notifications/cancelled", "params": {"requestId": "w"}}
    waiter.send({"jsonrpc": "2.0", **cancel})
    assert waiter.call("lock_acquire", filePath="b.py", agentId="other", waitMs=5000)["success"]
    waiter.call("lock_release", filePath="a.py", agentId="holder")
    assert waiter.call("lock_acquire", filePath="a.py", agentId="other")["success"]
