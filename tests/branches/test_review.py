"""What `brain_review` makes of memories from branches."""

import pytest


def decide(agent, content):
    return agent.call("save_decision", topic="Database", content=content)["memoryId"]


def listed(agent):
    return {item["id"]: item.get("branch") for item in agent.call("list")["items"]}


@pytest.mark.parametrize("action", ["confirm", "pin", "retire"])
def test_an_abandoned_decision_is_adopted_or_retired(repo, author, action):
    old = decide(author, "Use Postgres")
    repo.git("checkout -b feat").commit("a.py")
    saved = author.call("save_decision", topic="Database", content="Use MySQL")
    new = saved["memoryId"]
    assert saved["related"] == author.call("review")["items"] == []
    repo.git("checkout main", "branch -D feat")
    items = author.call("review")["items"]
    assert [(item["id"], item["reason"]) for item in items] == [(new, "abandoned")]
    assert "Left out" not in author.call("inject")["injection"]
    author.call("review", id=new, action=action)
    holding = old if action == "retire" else new
    assert listed(author) == {holding: None}
    assert author.call("inject")["meta"]["memoryIds"] == [holding]
    assert author.call("review")["items"] == []


def test_an_abandoned_memory_is_in_no_pair_until_it_is_confirmed(repo, author):
    def reasons():
        return [item["reason"] for item in author.call("review")["items"]]

    author.call("save_decision", topic="Storage engine", content="Use Postgres")
    repo.git("checkout -b feat").commit("a.py")
    new = decide(author, "Use MySQL")
    assert reasons() == ["conflict"]
    repo.git("checkout main", "branch -D feat")
    assert reasons() == ["abandoned"]
    author.call("review", id=new, action="confirm")
    assert reasons() == ["conflict"]
