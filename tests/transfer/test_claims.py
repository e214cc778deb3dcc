"""An export travels to another brain, is worked on there, and comes back."""

import json

from tests.transfer.conftest import Commands


def test_a_copy_from_elsewhere_takes_no_claim_and_reopens_no_task(brain, agent, cli, tmp_path):
    names = ("untouched", "handed back", "finished there", "finished here", "free")
    ids = {n: agent.call("task_update", title=n, claim=n != "free")["taskId"] for n in names}
    cli.run("export", path := tmp_path / "export.jsonl")
    agent.call("task_update", taskId=ids["finished here"], status="completed")
    (copy := Commands(brain, f"{cli.project}-copy", tmp_path)).take(path)
    for name, status in (("handed back", "pending"), ("finished there", "completed")):
        copy.run("task", "update", "--task-id", ids[name], "--status", status)
    copy.run("call", "task_update", json.dumps({"taskId": ids["free"], "details": "From afar."}))
    copy.run("export", path)

    before = {record["title"]: record for record in cli.own_records()}
    report = cli.take(path)
    after = {record["title"]: record for record in cli.own_records()}
    assert report["counts"]["tasks"] == {"present": 4, "updated": 1}
    assert sorted("claimed" in s["reason"] for s in report["skipped"]) == [False, True, True]
    assert after.pop("free")["details"] == "From afar."
    assert after.items() <= before.items()
    assert agent.call("task_update", taskId=ids["handed back"], progress="mine")["success"]

    # A claim that only an import holds follows the brain that the task came from.
    agent.call("task_update", taskId=ids["untouched"], status="completed")
    cli.run("export", path)
    copy.take(path)
    assert {r["title"]: r["status"] for r in copy.own_records()}["untouched"] == "completed"
