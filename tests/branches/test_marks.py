"""The marks that agents see on memories from branches."""

import json
import secrets

import pytest

from tests.harness import eventually

TASK = "Migrate the invoice table to partitions"
ERROR = "ERROR: deadlock detected while attaching partition invoice_2031"


def marks(agent):
    items = agent.call("list")["items"]
    return {item["id"]: (item.get("branch"), item.get("abandoned")) for item in items}


@pytest.fixture
def hook(brain, project, repo):
    def fire(name, **fields):
        event = {"hook_event_name": name, "session_id": secrets.token_hex(4), **fields}
        given = json.dumps(event | {"cwd": str(repo.folder)})
        said = brain.run("hook", "claude-code", stdin=given, BRAIN_PROJECT=project).stdout
        return json.loads(said)["hookSpecificOutput"]["additionalContext"] if said else ""

    return fire


def test_a_branch_is_marked_until_merged_and_its_fate_reaches_the_team(
    brain, project, repo, author
):
    outsider = brain.agent(project, "outsider")
    repo.git("checkout -b feat").commit("a.py")
    kept = author.call("save_decision", topic="Queue", content="Jobs go through Redis")["memoryId"]
    areas = ("preference", "habit", "persona")
    everywhere = [author.remember(f"A note on the user's {area}", area=area) for area in areas]
    repo.git("checkout -b trial main").commit("b.py")
    lost = author.call("save_decision", topic="Cache", content="Pages sit in Varnish")["memoryId"]

    unmarked = dict.fromkeys(everywhere, (None, None))
    open_ = {kept: ("feat", None), lost: ("trial", None)} | unmarked
    assert marks(author) == marks(outsider) == open_
    repo.git("branch -m feat better")
    assert marks(author)[kept] == ("better", None)
    assert "branch better" in brain.run("list", cwd=repo.folder, BRAIN_PROJECT=project).stdout
    repo.merge("squash", "better").git("branch -D better trial")
    settled = {kept: (None, None), lost: ("trial", True)} | unmarked
    eventually(lambda: marks(outsider) == settled)  # Though the author makes no call.
    assert marks(author) == settled
    for agent in (author, outsider):
        injection = agent.call("inject")["injection"]
        assert "Redis" in injection
        assert "Varnish" not in injection


@pytest.mark.parametrize("ending", ["merged", "abandoned"])
def test_every_way_in_and_every_way_out_agree(repo, author, hook, ending):
    untried = author.call("plan", task=TASK)["confidence"]
    repo.git("checkout -b feat")
    note = author.remember("Rates are rounded half to even", files=["rates.py"])
    repo.commit("a.py")
    ban = author.call("save_decision", topic="Invoices", content=f"Never {TASK.lower()}")
    lesson = author.call("record_outcome", task=TASK, success=False, summary=ERROR)["lessonId"]
    capsule = author.call("record_outcome", task="Rotate the keys", success=True, steps=["Run it"])
    task = author.call("task_update", title="Measure the export", status="in_progress")["taskId"]
    author.call("task_update", taskId=task, status="completed", progress="The export takes an hour")
    author.until_embedded()
    saved = {note, ban["memoryId"], lesson, capsule["capsuleId"], *author.found("export", "recall")}
    assert len(saved) == 5
    repo.git("checkout main")

    def asked_for():
        found = [
            *author.call("list")["items"],
            *(author.call("get", id=one) for one in saved),
            *author.call("lock_acquire", filePath="rates.py")["notes"],
            *author.call("get_latest_snapshot")["recentDecisions"],
        ]
        for tool in ("search", "recall", "semantic_recall"):
            found += author.call(tool, query=TASK)["results"]
        author.call("lock_release", filePath="rates.py")
        assert {one["id"] for one in found} == saved
        return {(one.get("branch"), one.get("abandoned")) for one in found}

    def pushed():
        return [
            hook("PreToolUse", tool_name="Edit", tool_input={"file_path": "rates.py"}),
            hook("UserPromptSubmit", prompt=ERROR),
            hook("PostToolUseFailure", tool_name="Bash", error=ERROR),
            hook("SessionStart"),
            author.call("inject", task=TASK)["injection"],
        ]

    def lines(text):
        return [line for line in text.split("\n") if any(one in line for one in saved)]

    def cited():
        plan = author.call("plan", task=TASK, files=["rates.py"])
        found = [*plan["lessons"], *plan["decisions"], *plan["notes"]]
        return plan["confidence"], [one.get("branch") for one in found]

    assert asked_for() == {("feat", None)}
    for shown in map(lines, pushed()):
        assert shown
        assert all(line.endswith(", unmerged branch feat)") for line in shown)
    lowered, branches = cited()
    assert (lowered < untried, branches) == (True, ["feat"] * 3)

    if ending == "merged":
        repo.merge("rebase")
        assert all(lines(text) and "unmerged" not in text for text in pushed())
        assert (cited(), asked_for()) == ((lowered, [None] * 3), {(None, None)})
    else:
        repo.git("branch -D feat")
        edit, prompt, failure, *injections = pushed()
        assert (edit, prompt, failure) == ("", "", "")
        assert not any(map(lines, injections))
        assert (cited(), asked_for()) == ((untried, []), {("feat", True)})
        again = author.call("record_outcome", task="Rotate the keys", success=True, steps=["Do so"])
        assert marks(author)[again["capsuleId"]] == (None, None)


def test_what_is_said_again_on_the_default_belongs_to_no_branch(repo, author):
    repo.git("checkout -b feat").commit("a.py")
    texts = ["Builds need Node 22", "Releases are cut on Tuesdays"]
    saved = [author.remember(text) for text in texts]
    outcome = {"task": "Rotate the keys", "success": True, "steps": ["Run the script"]}
    saved.append(author.call("record_outcome", **outcome)["capsuleId"])
    repo.git("checkout main")
    author.remember(texts[0])
    author.remember(texts[1], supersedes=saved[1])
    author.call("record_outcome", **outcome)
    repo.git("checkout feat")
    author.remember(texts[0])
    repo.git("checkout main", "branch -D feat")
    assert marks(author) == dict.fromkeys(saved, (None, None))


def test_a_merge_at_the_remote_brings_back_what_seemed_abandoned(brain, project, repo):
    clone, stranger = repo.cloned("clone"), repo.cloned("stranger")
    author, reader = (brain.agent(project, cwd=one.folder) for one in (clone, stranger))
    clone.git("checkout -b feat").commit("a.py").git("push origin feat")
    saved = author.remember("Builds need Node 22")
    assert marks(reader) == {saved: ("feat", None)}
    repo.merge("squash").git("branch -D feat")
    clone.git("checkout main", "branch -D feat", "branch -dr origin/feat")
    assert marks(author) == {saved: ("feat", True)}
    clone.git("fetch")
    assert author.call("inject")["meta"]["memoryIds"] == [saved]
    assert marks(reader) == {saved: (None, None)}
