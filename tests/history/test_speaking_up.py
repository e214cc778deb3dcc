import json

import pytest

from tests.history.conftest import commit

CACHE = commit("Cache session lookups in Redis", "auth/sessions.py", day=1)
OTHERS = [
    commit(text, path, day=2)
    for text, path in [
        ("Add a CSV export to the orders page", "orders/export.py"),
        ("Fix rounding of VAT on invoices", "billing/vat.py"),
        ("Upgrade the linter", "pyproject.toml"),
    ]
]


def revert(undone, why="", day=3):
    subject = undone["text"].partition("\n")[0]
    text = f'Revert "{subject}"\n\nThis reverts commit {undone["id"]}.\n\n{why}'.strip()
    return commit(text, *undone["files"], day=day, reverts=[undone["id"]])


UNDO = revert(CACHE, "Users stayed logged in after a password change.")


def reverted(agent, task):
    agent.until_embedded()
    return agent.call("plan", task=task).get("reverted", [])


def test_a_plan_cites_a_reverted_attempt_with_its_reason(agent, learn):
    learn(CACHE, *OTHERS, UNDO)
    for task in ("Add a Redis cache for session lookups", "Speed up sessions by caching them"):
        (cited,) = reverted(agent, task)
        assert (cited["commit"], cited["revertedBy"]) == (CACHE["id"], UNDO["id"])
        assert cited["reason"] == "Users stayed logged in after a password change."
    assert "`reverted`" in agent.call("plan", task=CACHE["text"])["nextSteps"][0]
    for task in ("Add a PDF export to the orders page", "Translate the help pages", "Fix a typo"):
        assert reverted(agent, task) == []
    events = agent.call("history", query="did we try caching sessions?")["events"]
    assert {e["id"]: e.get("revertedBy") for e in events[:2]} == {
        CACHE["id"]: UNDO["id"],
        UNDO["id"]: None,
    }


def test_a_revert_is_cited_without_its_attempt_or_a_reason(agent, learn):
    learn(*OTHERS, revert(CACHE))
    (cited,) = reverted(agent, "Cache sessions in Redis")
    assert (cited["attempt"], cited["reason"]) == (CACHE["text"], None)


def test_a_squashed_revert_gives_only_its_own_reason(agent, learn):
    text = f"Release 2.0 (#9)\n\n* Bump the version\n\n* {UNDO['text']}\n\n* Write the notes"
    learn(CACHE, *OTHERS, UNDO | {"text": text})
    (cited,) = reverted(agent, "Cache sessions in Redis")
    assert cited["reason"] == "Users stayed logged in after a password change."


@pytest.mark.parametrize("again", [revert(UNDO, day=4), commit(CACHE["text"], "a.py", day=4)])
def test_an_attempt_that_was_put_back_is_not_cited(agent, learn, again):
    learn(CACHE, *OTHERS, UNDO, again)
    assert reverted(agent, "Cache sessions in Redis") == []


@pytest.fixture
def edit(brain, project, tmp_path):
    def hook(path, session="one"):
        event = {"hook_event_name": "PreToolUse", "session_id": project + session}
        event |= {"cwd": str(tmp_path), "tool_name": "Edit", "tool_input": {"file_path": path}}
        done = brain.run("hook", "claude-code", stdin=json.dumps(event), BRAIN_PROJECT=project)
        assert not done.stderr
        return done.stdout

    for name in ("api.py", "client.ts", "CHANGES", "util.py"):
        (tmp_path / name).touch()
    return hook


def test_the_edit_hook_names_a_file_that_changes_with_this_one_once(learn, edit, tmp_path):
    pair = [commit("Change", "old.py", "client.ts", "CHANGES", day=n) for n in range(5)]
    move = commit("Move", "api.py", day=5, renames={"old.py": "api.py"})
    others = [commit("Other", f"m{n}.py", "util.py", "CHANGES", day=6) for n in range(12)]
    sweeps = [commit("Format", "api.py", *map(str, range(30)), day=7 + n) for n in range(5)]
    learn(*pair, move, *others, *sweeps)
    said = edit("api.py")
    assert "client.ts changed in 5 of the last 6 commits to api.py" in said
    assert "CHANGES" not in said
    assert edit("api.py") == edit("client.ts") == edit("m1.py") == ""
    (tmp_path / "client.ts").unlink()
    assert edit("api.py", "another") == ""


def test_the_edit_hook_is_quiet_about_a_loose_pair(learn, edit):
    learn(*(commit("Change", "api.py", *["client.ts"] * (n % 2), day=n) for n in range(12)))
    assert edit("api.py") == ""
