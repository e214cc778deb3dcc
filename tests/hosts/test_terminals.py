"""Codex's terminals in one folder share one `brain mcp`."""

import json
import shlex
import time

import psutil
import pytest

from brain.core.recognition import gateways_of
from brain.gateway.call_meta import codex_session
from brain.schemas.team import Event, Teammate
from brain.schemas.tool import Caller
from brain.workspace import terminals
from brain.workspace.terminals import Roster
from tests.harness import BRAIN, eventually
from tests.leases.hosts import Host
from tests.repositories import git, new_repository
from tests.servers import redis_of


class Terminal:
    def __init__(self, codex, session):
        self._codex, self._session = codex, f"{session}-{codex.process.pid}"

    def call(self, tool, **arguments):
        meta = {"x-codex-turn-metadata": {"session_id": self._session}}
        result = self._codex.request(
            "tools/call", name=f"brain_{tool}", arguments=arguments, _meta=meta
        )
        return json.loads(result["content"][0]["text"])

    def hook(self, name, **fields):
        return self._codex.hook(name, session_id=self._session, **fields)

    def may_edit(self, path):
        patch = {"command": f"*** Begin Patch\n*** Update File: {path}\n*** End Patch"}
        said = self.hook("PreToolUse", tool_name="apply_patch", tool_input=patch)
        return said.get("permissionDecision") != "deny"

    def may_commit(self):
        guard = f"CODEX_SESSION_ID={self._session} {shlex.join([*BRAIN, 'hook', 'git'])}"
        return self._codex.request("hook", command=guard)["status"] == 0

    def holders(self):
        return {lease["file"]: lease["lockedBy"] for lease in self.call("lock_list")["locks"]}


def present(brain, project):
    with redis_of(brain) as redis:
        found = [json.loads(redis.get(key) or "{}") for key in redis.keys("brain:present:*")]
    return sorted(one["name"] for one in found if one.get("project") == project)


def start_codex(brain, project, root, **env):
    before = set(brain.home.glob("terminals/*/agent"))
    codex = Host(brain, "codex", "unused", root, BRAIN_PROJECT=project, **env).greet()
    eventually(lambda: set(brain.home.glob("terminals/*/agent")) - before)
    return codex


@pytest.mark.parametrize("env", [{}, {"BRAIN_AGENT": "pat"}], ids=["unnamed", "named"])
def test_each_terminal_is_an_agent_from_its_first_hook_to_its_end(brain, project, tmp_path, env):
    root = new_repository(tmp_path / "repository")
    codex = start_codex(brain, project, root, BRAIN_AUTO_LEASE="true", **env)
    a, b, c = (Terminal(codex, name) for name in "abc")
    assert a.may_edit("early.py") and not b.may_edit("early.py")  # Neither has made a call.
    assert not b.call("lock_acquire", filePath="early.py")["success"]
    assert a.call("lock_acquire", filePath="a.py")["success"]
    assert b.call("lock_acquire", filePath="b.py")["success"]
    held = a.holders()
    assert held["early.py"] == held["a.py"] and (held["a.py"] == held["b.py"]) == bool(env)
    assert [one.may_edit("a.py") for one in (a, b, c)] == [True, False, False]
    assert [one.may_edit("b.py") for one in (a, b)] == [False, True]
    (root / "b.py").write_text("x")
    git(root, "add", "b.py")
    assert [one.may_commit() for one in (a, b)] == [False, True]
    assert len(present(brain, project)) == 3  # The server itself is nobody.

    tasks = [one.call("task_update", title="Work", claim=True)["taskId"] for one in (a, b)]
    assert not b.call("task_update", taskId=tasks[0], claim=True)["success"]
    a.hook("SessionEnd", reason="other")
    assert b.holders().keys() == {"b.py"}
    eventually(lambda: c.call("task_update", taskId=tasks[0], claim=True)["success"])
    assert not c.call("task_update", taskId=tasks[1], claim=True)["success"]
    time.sleep(1.2)  # A heartbeat would have brought it back.
    assert len(present(brain, project)) == 2

    assert a.call("lock_acquire", filePath="resumed.py")["success"]
    assert not b.may_edit("resumed.py")
    psutil.Process(codex.process.pid).children()[0].terminate()
    eventually(lambda: not present(brain, project), 5)


def test_a_host_that_names_terminals_only_in_its_calls_leaves_no_spare_agent(brain, project):
    host = brain.agent(project)
    eventually(lambda: present(brain, project))
    a, b = Terminal(host, "a"), Terminal(host, "b")
    assert [one.call("lock_acquire", filePath="x")["success"] for one in (a, b)] == [True, False]
    assert [name[:6] for name in present(brain, project)] == ["codex-"] * 2


@pytest.mark.parametrize(
    ("session", "name", "team", "own"),
    [
        ("b", None, [("a", "x"), ("b", "y")], [1]),
        ("b", "set-for-hooks-only", [("a", "x"), ("b", "y")], [1]),
        ("c", None, [("a", "x")], []),
        ("c", "x", [("a", "x"), ("b", "x")], []),
        ("c", None, [("a", "x"), (None, "y")], []),
        ("c", None, [(None, "y")], [0]),
    ],
)
def test_a_codex_hook_is_never_taken_for_another_terminal(session, name, team, own):
    teammates = [
        Teammate(since=1, host_process="m:1", host_session=s, project="p", name=n, session=f"s-{s}")
        for s, n in team
    ]
    event = Event(
        kind="edit",
        host_session=session,
        host_processes=["m:1"],
        one_agent_a_process=False,
        named=bool(name),
    )
    caller = Caller(project="p", agent=name or "codex-1", session="hook-1")
    assert gateways_of(event, caller, teammates) == [teammates[at] for at in own]


@pytest.mark.parametrize(
    ("given", "found"),
    [("abc", "abc"), (" a\0b\ud800 ", "ab"), ("x" * 300, "x" * 200), ("", None), (7, None)],
)
def test_a_terminals_id_is_read_as_a_name(given, found):
    assert codex_session({"x-codex-turn-metadata": {"session_id": given}}) == found


def test_a_hook_finds_only_the_one_living_server_of_its_host_and_folder(tmp_path):
    first, second = (Roster.new(tmp_path, "m:1", tmp_path) for _ in "12")
    first.open("pat")
    Roster.find(tmp_path, "m:1", tmp_path).add("../a")
    assert first.host_sessions() == {"../a"} and first.name("../a") == "pat"
    assert not Roster.find(tmp_path, "m:2", tmp_path)
    assert not Roster.find(tmp_path, "m:1", tmp_path / "sub")
    second.open(None)
    assert not Roster.find(tmp_path, "m:1", tmp_path)
    terminals.remove(tmp_path, "../a")
    assert first.host_sessions() == set()
    first.close()
    second.close()
    assert not list(tmp_path.glob("terminals/*"))
