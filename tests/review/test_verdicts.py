"""What a verdict changes outside the queue."""

import json

from brain.bus.client import Bus, new_call
from brain.schemas.review import REVIEW, Review
from brain.schemas.tool import Caller
from tests.branches.clones import Clone
from tests.continuity.test_messages import hook
from tests.review.conftest import decide, queue, reasons, settle, write_code


def test_a_retired_memory_leaves_the_injection_the_plan_and_the_hooks(brain, agent, project):
    text = "Rebuilding the ledger_totals index locks the invoices table, so do it at night."
    lesson, task = agent.remember(text, type="lesson"), "rebuild the ledger_totals index"
    agent.until_embedded()

    def told(name):
        return [
            agent.text("inject", task=task),
            agent.text("plan", task=task),
            agent.text("search", query=task),
            hook(brain, project, f"{name}-starting", "SessionStart"),
            hook(brain, project, name, "UserPromptSubmit", prompt=task),
        ]

    assert ["locks the invoices" in one for one in told("before")] == [True] * 5
    for _ in range(2):
        settle(agent, lesson, "retire")
    assert ["locks the invoices" in one for one in told("after")] == [False] * 5
    assert agent.call("get", id=lesson)["content"] == text


def test_a_confirmed_abandoned_memory_belongs_to_no_branch(brain, project, tmp_path):
    repo = Clone.started(tmp_path / "repo")
    author = brain.agent(project, "a", cwd=repo.folder)
    repo.git("checkout -b trial").commit("b.py")
    lost = decide(author, "Cache", "Use Memcached")
    kept = author.remember("The tax service rejects empty baskets.", type="lesson")
    assert "branch trial" in brain.run("list", cwd=repo.folder, BRAIN_PROJECT=project).stdout
    rival = author.call("save_decision", topic="Hot pages", content="Cache in Redis")
    assert [(one["id"], one["branch"]) for one in rival["related"]] == [(lost, "trial")]
    settle(author, rival["memoryId"], "retire")
    assert not queue(author)
    repo.git("checkout main", "branch -D trial")
    assert reasons(author) == [(kept, "abandoned"), (lost, "abandoned")]
    assert "trial" in queue(author)[0]["evidence"]
    assert "abandoned" in brain.run("list", cwd=repo.folder, BRAIN_PROJECT=project).stdout

    settle(author, kept, "confirm")
    settle(author, lost, "retire")
    assert not queue(author) and "empty baskets" in author.call("inject")["injection"]
    assert not {"branch", "abandoned"} & brain.agent(project, "b").call("get", id=kept).keys()


def test_a_confirmation_survives_an_export_and_an_older_one(brain, coder, project, repository):
    def run(*words, into=project):
        brain.run(*words, cwd=repository, BRAIN_PROJECT=into)

    note = coder.remember("fetch_page gives up after a few tries.", files="net.py")
    retired = coder.remember("Lunch is at noon.")
    run("export", "before.jsonl")
    write_code(repository, 5)
    settle(coder, note, "confirm")
    settle(coder, retired, "retire")
    run("import", "before.jsonl")
    assert not queue(coder) and coder.call("list")["total"] == 1
    run("export", "after.jsonl")
    run("import", "after.jsonl", into=f"{project}-copy")
    copy = brain.agent(f"{project}-copy", cwd=repository)
    assert not queue(copy) and copy.call("list")["total"] == 1
    write_code(repository, 60)
    assert [item["reason"] for item in queue(copy)] == ["stale"]


async def test_a_verdict_delivered_twice_settles_one_item(brain, agent, project):
    first = decide(agent, "Database", "use Postgres")
    second = decide(agent, "Storage", "use MySQL")
    decide(agent, "Datastore", "use SQLite")
    caller, bus = Caller(project=project, agent="first", session="s"), Bus(brain.settings)
    call = new_call(Review(id=second, action="confirm"), caller)
    try:
        replies = [await bus.send(REVIEW, call, 10) for _ in range(2)]
    finally:
        await bus.close()
    assert replies[0] == replies[1] and replies[0]["success"]
    assert {item["other"] for item in queue(agent)} == {first, second}


def test_the_command_changes_nothing_without_answers(brain, agent, project):
    assert (
        "Nothing needs" in (done := brain.run("review", BRAIN_PROJECT=project)).stderr + done.stdout
    )
    decide(agent, "Database", "use Postgres")
    decide(agent, "Storage engine", "we use MySQL")
    assert "use Postgres" in brain.run("review", BRAIN_PROJECT=project).stdout
    assert len(queue(agent)) == 1
    refused = brain.run("review", "nothing", "pin", "--json", BRAIN_PROJECT=project, check=False)
    assert refused.returncode == 1 and "nothing" in json.loads(refused.stdout)["error"]
