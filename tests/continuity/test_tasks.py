from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import eventually


def update(agent, **arguments):
    return agent.call("task_update", **arguments)


def test_a_claim_has_one_winner_across_gateways_even_with_equal_names(brain, project):
    agents = brain.team(project, ["same"] * 4)
    with ThreadPoolExecutor(4) as pool:
        for number in range(60):
            claim = {"taskId": update(agents[0], title=f"t{number}")["taskId"], "claim": True}
            rounds = pool.map(lambda agent: agent.at_once("task_update", [claim] * 8), agents)  # noqa: B023
            assert sum(reply["success"] for replies in rounds for reply in replies) == 1


def test_refusals_give_the_reason_and_change_nothing(shared_agent):
    agent = shared_agent
    first = update(agent, title="first")["taskId"]
    second = update(agent, title="second", dependsOn=first)["taskId"]
    done = update(agent, title="done", status="completed")["taskId"]
    before = agent.call("task_status")
    assert before["tasks"][1]["blockedBy"] == [first]
    for arguments, reason in [
        ({"taskId": "nothing", "progress": "1"}, "no such task"),
        ({"progress": "1"}, "needs a `title`"),
        ({"title": "third", "dependsOn": ["nothing"]}, "unknown task: nothing"),
        (
            {"taskId": first, "title": "new", "dependsOn": [second]},
            f"{first} -> {second} -> {first}",
        ),
        ({"taskId": first, "dependsOn": [first]}, "cycle"),
        ({"taskId": second, "claim": True}, f"not completed: {first}"),
        ({"taskId": done, "status": "in_progress"}, "stays completed"),
    ]:
        reply = update(agent, **arguments)
        assert not reply["success"] and reason in reply["error"]
    assert agent.call("task_status") == before
    update(agent, taskId=first, status="completed")
    assert update(agent, taskId=second, claim=True)["status"] == "in_progress"


@pytest.mark.parametrize("names", [["old", "new"], ["same", "same"]])
def test_the_old_owners_late_update_is_refused(brain, project, names):
    old, new = brain.team(project, names)
    task = update(old, title="slow", claim=True, timeoutMs=50, progress=40)["taskId"]
    eventually(lambda: new.call("task_status")["tasks"][0]["status"] == "pending")
    assert "taken from you" in update(old, taskId=task, status="completed")["error"]
    assert update(new, taskId=task, claim=True, timeoutMs=60_000)["success"]
    assert not update(old, taskId=task, status="completed")["success"]
    assert new.call("task_status")["tasks"][0]["progress"] == 40


def test_three_lost_attempts_fail_the_task_and_leave_a_lesson(agent):
    task = update(agent, title="Reindex the catalogue", timeoutMs=50)["taskId"]
    for _ in range(3):
        assert update(agent, taskId=task, claim=True)["success"]
        eventually(lambda: agent.call("task_status", taskId=task)["tasks"][0]["owner"] is None)
    assert agent.call("task_status")["finished"][0]["status"] == "failed"
    assert len(agent.found("reindex", "recall", type="lesson")) == 1
    assert not update(agent, taskId=task, claim=True)["success"]
    assert update(agent, taskId=task, status="pending")["success"]


def test_an_agent_at_work_keeps_its_claim_and_an_idle_one_is_told_of_its_loss(brain, project):
    busy, idle = brain.team(project, ["busy", "idle"])
    kept = update(busy, title="kept", claim=True, timeoutMs=2500)["taskId"]
    lost = update(idle, title="lost", claim=True, timeoutMs=3000)["taskId"]

    def work_until_the_other_has_lost():
        busy.call("recall", query="anything")
        return busy.call("task_status", taskId=lost)["tasks"][0]["owner"] is None

    eventually(work_until_the_other_has_lost, pause=0.1)
    assert 'idle "kept"' not in busy.call("inject")["injection"]
    assert update(busy, taskId=kept, status="completed").keys() == {
        "success",
        "taskId",
        "status",
        "owner",
    }
    (notice,) = idle.call("lock_list")["notices"]
    assert f'{lost} "lost" is no longer yours' in notice and "pending now" in notice
