import json
from datetime import datetime, timedelta

import pytest

from tests.harness import ToolError
from tests.history.conftest import commit
from tests.servers import sql

POOL = commit("Cap the connection pool at 20\n\nPostgres ran out of slots.", "db/pool.py", day=1)
MOVE = commit("Move storage", "store/pool.py", day=2, renames={"db/pool.py": "store/pool.py"})
BUTTON = commit("Make the checkout button blue", "ui/button.css", day=3)
TURN = commit("为什么登录很慢", "auth.py", day=4, source="codex", session="s1", branch="main")


def texts(agent, **asked):
    return [event["text"].partition("\n")[0] for event in agent.call("history", **asked)["events"]]


@pytest.fixture
def learned(agent, learn):
    learn(POOL, MOVE, BUTTON)
    learn(TURN, kind="turn")
    agent.until_embedded()
    return agent


def test_a_project_that_has_not_learned_says_how_to(agent):
    reply = agent.call("history", query="pool")
    assert reply["events"] == reply["files"] == [] and "brain learn git" in reply["hint"]


def test_events_are_found_by_word_meaning_file_and_time(learned):
    first = learned.call("history", query="why is the connection pool capped?")["events"][0]
    assert (first["id"], first["source"], first["files"]) == (POOL["id"], "git", ["db/pool.py"])
    assert not first.get("weak")
    assert texts(learned, query="signing in takes too long")[0] == TURN["text"]
    assert all(e["weak"] for e in learned.call("history", query="kafka rebalancing")["events"])
    assert texts(learned) == [TURN["text"], BUTTON["text"], "Move storage", POOL["text"][:29]]
    assert texts(learned, limit=1, until="2025-01-04") == [BUTTON["text"]]
    assert texts(learned, query="pool", since="2025-01-04", until="2025-01-04") == [BUTTON["text"]]
    assert texts(learned, file="ui") == [BUTTON["text"]]
    assert texts(learned, file="nowhere.py", query="pool") == []
    with pytest.raises(ToolError, match="swap them"):
        learned.call("history", since="2025-02-01", until="2025-01-01")


@pytest.mark.parametrize("name", ["store/pool.py", "db/pool.py"])
def test_a_files_history_follows_renames(learned, name):
    events = learned.call("history", file=name, query="why is this like this?")["events"]
    assert [event["id"] for event in events] == [MOVE["id"], POOL["id"]]
    for query in (f"Why is `{name}` like this?", f"./{name}为什么是这样"):
        assert learned.call("history", query=query)["events"] == events


def test_asking_whether_it_was_tried_does_not_weaken_a_match(learned):
    def events(query):
        return learned.call("history", query=query)["events"]

    assert events("Have we ever tried a blue button before?") == events("a blue button")


def test_a_named_day_selects_what_happened_then(agent, learn):
    noon = datetime.now().astimezone().replace(hour=12)
    days = [noon - timedelta(days=n) for n in (2, 3, 4)]
    learn(*(commit(f"Work {n}", at=at.isoformat()) for n, at in enumerate(days)))
    assert texts(agent, query=f"What happened on {days[1]:%A}?") == ["Work 1"]
    assert texts(agent, query="前天做了什么") == ["Work 0"]


def test_episodes_are_not_memories(agent, learn):
    agent.remember("The connection pool is shared by all workers")
    agent.until_embedded()
    before = agent.call("search", query="connection pool", explain=True)["results"]
    learn(POOL, *(commit(f"Tune the connection pool, step {n}") for n in range(30)))
    agent.until_embedded()
    after = agent.call("search", query="connection pool", explain=True)["results"]
    assert [hit["explain"]["keyword"] for hit in after] == [before[0]["explain"]["keyword"]]
    assert agent.call("memory_stats")["total"] == 1
    assert "Tune" not in agent.text("list") + agent.text("inject", task="tune the connection pool")


def test_their_vectors_are_pending_and_wait_behind_memories(brain, project, agent, learn):
    with brain.paused("embedding"):
        learn(*(commit(f"Change number {n} of the parser") for n in range(48)))
        assert agent.call("memory_stats")["pendingEmbeddings"] == 48
        stored = agent.remember("Deploys happen on Fridays")
    agent.until_embedded()
    assert agent.found("when do we ship?", tool="semantic_recall") == [stored]
    saved = "SELECT v.xmin::text::int FROM {} v JOIN scopes s ON s.id = scope_id WHERE project = $1"
    (memory,) = sql(brain, saved.format("vectors"), project)
    # One batch may have been under way.
    assert sum(e > memory for e in sql(brain, saved.format("episode_vectors"), project)) >= 32


def test_a_repeat_adds_nothing_and_a_grown_turn_replaces_itself(agent, learn, ask):
    assert learn(POOL, POOL)["added"] == 1 and learn(POOL)["added"] == 0
    learn(TURN, kind="turn")
    assert learn(TURN | {"text": "longer now"}, kind="turn")["updated"] == 1
    assert texts(agent, limit=1) == ["longer now"]
    assert ask("unlearn", kind="turn")["removed"] == 1
    assert ask("learning_progress", kind="commit", ids=[POOL["id"], TURN["id"]]) == {
        "count": 1,
        "known": [POOL["id"]],
        "withoutFiles": [],
        "bookmarks": {},
    }


def test_the_gateway_redacts_what_a_reader_did_not(agent, learn):
    learn(commit("Use postgres://app:hunter2hunter2@db/app for now"))
    assert "hunter2" not in agent.text("history")


def test_another_project_sees_none_of_it(brain, learned, project):
    assert brain.agent(f"{project}-other").call("history", query="pool")["events"] == []


def test_export_and_import_carry_episodes(brain, learned, project, tmp_path):
    file, copy = tmp_path / "out.jsonl", f"{project}-copy"
    brain.run("export", file, BRAIN_PROJECT=project)
    for outcome in ("added", "present"):
        reply = json.loads(brain.run("import", file, "--json", BRAIN_PROJECT=copy).stdout)
        assert reply["counts"]["episodes"] == {outcome: 4}
    for asked in ({}, {"file": "store/pool.py"}):
        assert brain.agent(copy).call("history", **asked) == learned.call("history", **asked)


def test_the_command_takes_its_query_as_words(brain, learned, project):
    shown = brain.run("history", "connection", "pool", "--limit", "1", BRAIN_PROJECT=project).stdout
    assert POOL["id"][:12] in shown and "ran out of slots" in shown and "blue" not in shown
