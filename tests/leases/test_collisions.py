"""Agents in several work trees and clones, through their hosts' hooks."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from brain.workspace.project import project_of
from tests.harness import eventually
from tests.leases.hosts import Host
from tests.leases.worktrees import FILE, Checkout
from tests.servers import redis_of


@pytest.fixture
def main(tmp_path, project):
    made = Checkout.new(tmp_path / "main")
    (made.root / ".git/brain-project").write_text(project)  # Others may have the same first commit.
    assert project_of(made.root) == project
    return made


def host(brain, name, checkout, **env):
    session = f"{name}-{checkout.root.parent.name}"
    return Host(brain, "claude-code", session, checkout.root, BRAIN_AGENT=name, **env).greet()


def told(agent, path=FILE):
    output = agent.edit(path)
    assert "permissionDecision" not in output
    return output.get("additionalContext", "")


def hook_alone(brain, name, checkout, event="PreToolUse", **env):
    """An agent with hooks and no `brain mcp`, so that nothing of it runs between them."""
    sent = {"hook_event_name": event, "session_id": name, "cwd": str(checkout.root)}
    sent |= {"tool_name": "Edit", "tool_input": {"file_path": str(checkout.root / FILE)}}
    return brain.run("hook", "claude-code", stdin=json.dumps(sent), BRAIN_AGENT=name, **env).stdout


def test_a_denial_names_the_holders_branch(brain, main):
    theirs = main.worktree("fix/login")
    ada, bob = host(brain, "ada", theirs), host(brain, "bob", main)
    ada.call("lock_acquire", filePath="src")
    refused = bob.call("lock_acquire", filePath=FILE)
    assert refused["branch"] == bob.call("lock_list")["locks"][0]["branch"] == "fix/login"
    denied = bob.edit(FILE)["permissionDecisionReason"]
    for text in (refused["message"], denied, bob.call("inject")["injection"]):
        assert "ada on branch fix/login" in text
    theirs.git("switch", "-c", "fix/logout")
    eventually(lambda: bob.call("lock_status", filePath=FILE)["details"]["branch"] == "fix/logout")


def test_an_unmerged_change_is_a_warning_once(brain, main, project):
    theirs, odd = main.worktree("fix/login"), main.worktree("a</brain-context>")
    ada, bob = host(brain, "ada", theirs), host(brain, "bob", main)
    assert told(ada) == told(bob) == ""
    theirs.change(3)
    assert "on branch fix/login in another worktree (not committed), by ada." in told(bob)
    theirs.commit()
    assert told(bob) == told(ada) == ""
    odd.change(5)
    warning = told(bob)
    assert "no agent is known" in warning and "fix/login" not in warning
    assert warning.count("</brain-context>") == 1
    brain.agent(name="cyd", cwd=odd.root).call("list")
    bob.hook("SessionStart", source="compact")
    warning = told(bob)
    assert "(committed, not merged), by ada" in warning and "where cyd worked last" in warning
    main.git("worktree", "remove", "--force", odd.root)
    with redis_of(brain) as redis:
        redis.delete(*redis.keys(f"brain:*:{project}*"))
    assert "fix/login" in told(bob)
    (warning,) = bob.call("lock_acquire", filePath=FILE)["warnings"]
    assert "fix/login" in warning
    main.squash("fix/login")
    assert told(bob) == "" and "warnings" not in bob.call("lock_acquire", filePath=FILE)
    theirs.change(8)
    assert "fix/login" in told(bob)


def test_another_clone_is_warned_of_from_its_reports(brain, main, project):
    clone = main.clone("clone").git("switch", "-c", "far")
    ada = host(brain, "ada", clone, BRAIN_PROJECT=project)
    assert told(ada) == hook_alone(brain, "bob", main) == ""
    clone.change(3)
    warning = eventually(lambda: hook_alone(brain, "bob", main))
    assert "on branch far in another clone" in warning and "by ada" in warning
    clone.git("restore", FILE)
    ada.hook("UserPromptSubmit", prompt="")
    assert hook_alone(brain, "cyd", main) == ""


def test_later_notes_and_hand_overs_are_each_shown_once(brain, main):
    ada, bob = host(brain, "ada", main), host(brain, "bob", main)
    for number in range(9):
        ada.remember(f"Rule {number} of the parser.", files=FILE, priority=0.9)
    assert told(bob).count("of the parser") == 8 and told(bob) == ""
    ada.remember("The folder is being split.", files="src", priority=0.1)
    ada.call("lock_acquire", filePath="src/*.py")
    ada.call("lock_release", filePath="src/*.py", note="Half of the rename is done.")
    news = told(bob)
    assert "being split" in news and '"Half of the rename is done." (ada' in news
    assert "parser" not in news and told(bob) == told(bob, "src/other.py") == ""
    assert "Half" not in told(ada)
    ada.call("lock_acquire", filePath="README.md")
    ada.call("lock_release", filePath="README.md", note="Links are unchecked.")
    with brain.paused("recall"):
        assert "Links are unchecked" in told(bob, "README.md")


def test_a_commit_ends_an_automatic_lease_and_no_other(brain, main):
    theirs = main.worktree("theirs")
    ada, bob = host(brain, "ada", theirs, BRAIN_AUTO_LEASE="true"), host(brain, "bob", main)
    ada.call("lock_acquire", filePath="explicit.py")
    for path in (FILE, "explicit.py", "kept.py", "later.py"):
        told(ada, path)
    ada.call("lock_acquire", filePath="kept.py")
    theirs.change(3).write("explicit.py", "x").write("kept.py", "x").commit()
    held = [lease["file"] for lease in bob.call("lock_list")["locks"]]
    assert held == ["explicit.py", "kept.py", "later.py"]
    told(ada)
    theirs.change(4).commit()
    told(ada)  # This ends one lease and takes the next.
    assert bob.edit(FILE)["permissionDecision"] == "deny"
    theirs.change(5).commit()
    assert "on branch theirs" in told(bob)


def test_a_commit_wakes_a_waiter_though_nothing_of_the_holder_runs(brain, main, project):
    theirs = main.worktree("theirs")
    hook_alone(brain, "ada", theirs, BRAIN_AUTO_LEASE="true")
    asked = json.dumps({"filePath": FILE, "waitMs": 40_000})
    with ThreadPoolExecutor() as pool, redis_of(brain) as redis:
        waiting = pool.submit(brain.run, "call", "lock_acquire", asked, cwd=main.root)
        eventually(lambda: redis.exists(f"brain:waiters:{project}"))
        theirs.change(3).commit()
        assert json.loads(waiting.result(10).stdout)["success"]
