"""Hosts that start their servers in a home or root folder."""

import pytest

from tests.repositories import new_repository


@pytest.fixture
def root(tmp_path):
    return new_repository(tmp_path / "a 项目#1")


def holds(brain, root, path):
    return (
        "locked" in brain.run("call", "lock_status", f'{{"filePath": "{path}"}}', cwd=root).stdout
    )


def test_the_setting_names_the_workspace_unless_the_host_left_it_unexpanded(brain, root):
    given = brain.agent(cwd="/", greet=False, BRAIN_WORKSPACE=str(root))
    unexpanded = brain.agent(cwd=root, greet=False, BRAIN_WORKSPACE="${workspaceFolder}")
    for path, agent in (("a.py", given), ("b.py", unexpanded)):
        assert "notices" not in agent.greet().call("lock_acquire", filePath=path)
    assert [lease["file"] for lease in given.call("lock_list")["locks"]] == ["a.py", "b.py"]
    assert holds(brain, root, "a.py")
    refused = brain.run("mcp", "--workspace", root / "gone", check=False)
    assert refused.returncode == 1 and "gone is not a folder" in refused.stderr


@pytest.mark.parametrize("answers", [True, False])
def test_a_host_that_has_roots_is_asked_for_them(brain, root, answers):
    agent, client = brain.agent(cwd="/", greet=False), {"name": "cursor", "version": "1"}
    offer = {"roots": {"listChanged": False}}
    agent.request("initialize", protocolVersion="2025-06-18", capabilities=offer, clientInfo=client)
    agent.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
    lease = {"name": "brain_lock_acquire", "arguments": {"filePath": "early.py"}}
    agent.send({"jsonrpc": "2.0", "id": 9, "method": "tools/call", "params": lease})
    asked = agent.receive()
    assert asked["method"] == "roots/list"
    if answers:
        roots = [{"uri": "https://example.com/"}, 7, {"uri": root.as_uri()}]
        agent.send({"jsonrpc": "2.0", "id": asked["id"], "result": {"roots": roots}})
    assert ("root folder" in str(agent.receive()["result"])) is not answers
    assert holds(brain, root, "early.py") is answers


def test_install_passes_the_workspace_that_a_host_can_give(user):
    assert "--workspace" in user.brain("install", "cline")
    (user.home / "app").mkdir()
    user.brain("install", "cline", "--workspace", "app")
    assert user.entry("cline")["env"]["BRAIN_WORKSPACE"] == str(user.home / "app")
    assert "not a folder" in user.brain("install", "cursor", "--workspace", "gone", status=1)
