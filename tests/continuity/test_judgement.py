"""`plan` and `record_outcome` on a real stack. tests/core/test_evidence.py has the wordings."""

import pytest


@pytest.mark.parametrize(
    ("task", "ban"),
    [
        ("Send the receipts through SendGrid", "We no longer use SendGrid for receipts."),
        ("给报表接口加缓存", "禁止给报表接口加缓存。"),
        ("给报表接口加缓存", "Never add a cache to the reports API."),
    ],
)
def test_a_decision_that_forbids_the_task_lowers_it_while_in_force(agent, task, ban):
    def scores():
        agent.until_embedded()
        return agent.call("plan", task=task), agent.call("confidence_check", task=task)

    unknown, unchecked = scores()
    agent.call("record_outcome", task=task, success=True, steps=["Change the adapter"])
    agent.call("save_decision", topic="Lunch", content="The canteen opens at noon.")
    rule = agent.call("save_decision", topic="Policy", content=ban)["memoryId"]
    plan, check = scores()
    assert plan["confidence"] < unknown["confidence"] and plan["needVerification"]
    assert check["confidence"] < unchecked["confidence"] and rule in check["recommendation"]
    assert rule in plan["warnings"][0]
    assert [(d["id"], d["topic"], d["content"], d["author"]) for d in plan["decisions"]] == [
        (rule, "Policy", ban, "first")
    ]
    agent.call("save_decision", topic="Policy", content="Each team chooses for itself.")
    plan, _ = scores()
    assert plan["confidence"] > unknown["confidence"] and rule not in str(plan)


def test_a_plan_has_the_notes_on_its_files_and_marks_the_stale(brain, project, tmp_path):
    (tmp_path / "ledger").mkdir()
    for name in ("ledger/sums.py", "other.py"):
        (tmp_path / name).write_text("one")
    agent = brain.agent(project, cwd=tmp_path)
    cents = agent.remember("Amounts are in cents. " * 100, files="ledger/sums.py")
    agent.remember("Unrelated.", files="other.py")
    assert agent.call("plan", task="Tidy up")["notes"] == []
    (note,) = agent.call("plan", task="Tidy up", files="./ledger/sums.py")["notes"]
    assert note["id"] == cents and note["truncated"] and not {"stale", "fileHashes"} & set(note)
    (tmp_path / "ledger/sums.py").write_text("two")
    assert agent.call("plan", task="Tidy up", files="ledger")["notes"][0]["stale"]


def test_a_capsule_is_moved_only_by_its_own_task_and_steps(agent):
    task = "Fix the flaky export test on staging"

    def record(task=task, success=True, **more):
        return agent.call("record_outcome", task=task, success=success, **more)

    skip = record(steps=["Mark it skip"])["capsuleId"]
    agent.until_embedded()
    assert "capsuleId" not in record(summary="Sorted the rows before comparing them.")
    assert "capsuleId" not in record(success=False, steps=["Raise the timeout"])
    sort = record(steps=["Sort the rows"], capsuleId=skip)
    assert sort["capsuleId"] != skip and sort["maturity"] == "raw" and skip in sort["message"]
    elsewhere = record("Fix the flaky export test on production", steps=["Mark it skip"])
    assert elsewhere["capsuleId"] != skip
    unsure = record()
    assert "capsuleId" not in unsure and skip in unsure["message"]
    again = record("Get the unreliable export test fixed on staging", steps=["Mark it as skipped"])
    assert (again["capsuleId"], again["maturity"]) == (skip, "tested")
    standing = agent.call("get", id=skip)["standing"]
    assert (standing["successes"], standing["failures"]) == (2, 0)
    cited = agent.call("plan", task="Fix the flaky export test on production")["capsules"]
    assert [capsule["id"] for capsule in cited] == [elsewhere["capsuleId"]]


def test_first_successes_at_once_all_count_for_one_capsule(agent):
    outcome = {"task": "Warm the price cache", "success": True, "steps": ["Replay the top queries"]}
    replies = agent.at_once("record_outcome", [outcome | {"summary": f"{n}"} for n in range(5)])
    (made,) = {reply["capsuleId"] for reply in replies}
    assert agent.call("get", id=made)["standing"]["successes"] == 5
    assert "stable" in {reply["maturity"] for reply in replies}
