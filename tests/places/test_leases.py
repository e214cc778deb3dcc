import json

import pytest

from brain.hooks.asking import ask
from brain.hooks.connection import Connection
from brain.hooks.hosts import HostEvent
from brain.schemas.errors import Forbidden
from brain.workspace.files import Workspace
from tests.harness import ToolError, eventually
from tests.leases.hosts import Host
from tests.places.conftest import DECOMPOSED


def patch(brain, folder, *paths, **env):
    """What Codex's hook answers to one patch of these files."""
    command = "\n".join(f"*** Update File: {path}" for path in paths)
    event = {"hook_event_name": "PreToolUse", "session_id": "patcher", "cwd": str(folder)}
    event |= {"tool_name": "apply_patch", "tool_input": {"command": command}}
    out = brain.run("hook", "codex", stdin=json.dumps(event), BRAIN_AGENT="patcher", **env).stdout
    return json.loads(out)["hookSpecificOutput"] if out else {}


def denied(reply):
    return reply.get("permissionDecision") == "deny"


def held(agent):
    return [lease["file"] for lease in agent.call("lock_list")["locks"]]


def test_an_edit_is_denied_wherever_the_agent_works(brain, desk):
    holder = brain.agent(name="holder", cwd=desk / "shop")
    holder.call("lock_acquire", filePath="src/cart.py", alsoPaths=["libs/money/sum.py"])
    holder.call("lock_acquire", filePath=f"{desk}/crème/menu.md")
    for folder, leased, free in [
        ("shop", ".claude/worktrees/fix/src/cart.py", "scratch/toy/src/cart.py"),
        (".", "of-bare/src/cart.py", "blog/src/cart.py"),
        ("beside/libs/money", "sum.py", "src/cart.py"),
        (DECOMPOSED, f"{desk}/{DECOMPOSED}/menu.md", "../money/sum.py"),
    ]:
        assert not denied(patch(brain, desk / folder, free))
        assert denied(
            patch(brain, desk / folder, free, "odd\x01name", leased, BRAIN_AUTO_LEASE="1")
        )
    toy = brain.agent(cwd=desk / "shop/scratch/toy")
    assert held(toy) == []  # A denied patch has leased none of its files.
    holder.close()


def test_a_lease_in_another_project_is_its_holders_until_it_leaves(brain, desk):
    host = Host(brain, "claude-code", "above", desk).greet()
    blogger = brain.agent(name="blogger", cwd=desk / "blog")
    assert host.call("lock_acquire", filePath="blog/post.md")["file"] == "post.md"
    assert not blogger.call("lock_acquire", filePath="post.md")["success"]
    assert not denied(host.edit("blog/post.md"))
    assert host.call("lock_release", filePath="blog/post.md")["success"]

    for paths in (["blog/post.md", "shop/a.py"], ["blog/post.md", "loose.txt"]):
        with pytest.raises(ToolError, match="different projects"):
            host.call("lock_acquire", filePath=paths[0], alsoPaths=paths[1:])
    for wide in (".", "**/*.md", "b*/post.md"):
        with pytest.raises(ToolError, match="reaches into the repository"):
            host.call("lock_acquire", filePath=wide)
    assert host.call("lock_acquire", filePath="*.md")["success"]
    assert held(blogger) == []

    host.call("lock_acquire", filePath="blog/*.md", ttlMs=600_000)
    assert denied(patch(brain, desk / "blog", "post.md"))
    host.hook("SessionEnd")
    assert held(blogger) == []

    blogger.call("lock_acquire", filePath="../money/sum.py")
    assert host.call("lock_status", filePath="money/sum.py")["status"] == "locked"
    blogger.close()
    eventually(lambda: host.call("lock_status", filePath="money/sum.py")["status"] == "free", 3)


def test_a_set_project_keeps_the_names_of_each_files_work_tree(brain, desk, project):
    agent = brain.agent(project, cwd=desk)
    reply = agent.call("lock_acquire", filePath="beside/till.py", alsoPaths=["blog/feed.xml"])
    assert reply["files"] == ["till.py", "feed.xml"]
    assert denied(patch(brain, desk / "shop", "till.py", BRAIN_PROJECT=project))
    assert not denied(patch(brain, desk / "shop", "till.py"))

    (desk / "blog/feed.xml").write_text("<feed/>")
    note = agent.remember("The feed is generated.", files=["blog/feed.xml"])
    assert "stale" not in agent.call("get", id=note)
    (desk / "blog/feed.xml").write_text("<rss/>")
    assert agent.call("get", id=note)["stale"]


def test_a_memory_stays_in_the_callers_project_whatever_its_files(brain, desk):
    for tree, text in (("shop", "old"), ("beside", "new"), ("blog", "other")):
        (desk / tree / "tax.py").write_text(text)
    agent = brain.agent(cwd=desk / "shop")
    note = agent.remember("Tax is rounded last.", files=["../beside/tax.py", "../blog/tax.py"])
    assert agent.call("get", id=note)["files"] == ["tax.py", f"{desk}/blog/tax.py"]
    assert agent.call("get", id=note)["stale"]
    assert agent.call("get", id=note)["branch"] == "beside"
    (desk / "shop/tax.py").write_text("new")
    assert "stale" not in agent.call("get", id=note)
    agent.call("lock_acquire", filePath="scratch")
    assert denied(patch(brain, desk / "shop", "scratch/loose.py"))
    agent.remember("The toy is a fork.", files=["scratch/toy/a.py"])
    assert "a fork" in patch(brain, desk / "shop", "scratch/toy/a.py")["additionalContext"]
    agent.call("lock_release", filePath="scratch")
    assert "rounded last" in patch(brain, desk / "shop", "../blog/tax.py")["additionalContext"]
    assert patch(brain, desk / "blog", "tax.py") == {}


def test_an_agent_in_a_home_or_root_folder_is_warned_once(brain, tmp_path):
    home = {"HOME": str(tmp_path), "BRAIN_CACHE": str(brain.settings.cache)}
    agent = brain.agent(cwd=tmp_path, **home)
    (notice,) = agent.call("lock_list")["notices"]
    assert "home folder" in notice
    assert "BRAIN_PROJECT" in notice
    assert "notices" not in agent.call("lock_list")
    assert notice in [issue["message"] for issue in agent.call("healthcheck")["issues"]]
    assert "notices" not in brain.agent("named", cwd=tmp_path, **home).call("lock_list")
    assert "root folder" in brain.run("status", "--json", cwd="/", check=False).stdout


def test_a_project_that_refuses_a_token_does_not_stop_the_check_in_the_others(desk, tmp_path):
    class ForShopOnly(Connection):
        def call(self, event, workspace, *_):
            if workspace.root.name != "shop":
                raise Forbidden("This token is for shop.")
            return {"deny": "Held."} if "held.py" in event["paths"] else {}

    def edit(*paths):
        connection, event = (
            ForShopOnly({"BRAIN_HOME": str(tmp_path)}),
            HostEvent("edit", "s", paths),
        )
        return ask(connection, Workspace(desk), "codex", event, [])

    assert edit("blog/held.py", "shop/held.py") == {"deny": "Held."}
    assert edit("blog/held.py", "shop/free.py") == {}
    with pytest.raises(Forbidden):
        edit("blog/held.py")
