import asyncio
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import pytest

from brain.core.memory import Memory
from brain.store import memories
from brain.store.database import Database
from brain.store.indexing import lexeme
from tests.harness import eventually
from tests.servers import everything_kept, sql

_BLOCKED_BY_US = "SELECT FROM pg_locks WHERE pg_backend_pid() = ANY (pg_blocking_pids(pid))"


def test_a_second_agent_finds_what_the_first_stored_and_another_project_does_not(brain, project):
    first, second = brain.team(project, ["first", "second"])
    outsider = brain.agent(f"{project}-other")
    stored = first.remember(
        "Flaky checkout tests come from a shared Redis database.", type="lesson"
    )
    (hit,) = second.call("recall", query="flaky checkout")["results"]
    assert (hit["id"], hit["author"], hit["type"], hit["source"]) == (
        stored,
        "first",
        "lesson",
        "mcp",
    )
    assert datetime.fromisoformat(hit["createdAt"]).tzinfo
    second.until_embedded()
    assert second.found("为什么结账的测试时好时坏", "semantic_recall") == [stored]
    assert outsider.found("flaky checkout") == []
    assert outsider.call("get", id=stored)["success"] is False
    assert outsider.call("forget", id=stored)["success"] is False
    assert outsider.call("remember", content="x", supersedes=stored)["success"] is False
    shared = first.remember("Every team signs its commits.", scope="global")
    assert outsider.call("search", query="signing commits")["results"][0]["scope"] == "global"
    assert outsider.call("forget", id=shared)["success"]


def test_only_exact_repeats_merge(agent):
    ids = [agent.remember(f"pool size is {size}") for size in ("12", "21", "not 12")]
    other_type = agent.remember("pool size is 12", type="config")
    repeat = agent.call("remember", content=" pool  size\r\nis 12 ", tags=["tuning"])
    assert len({*ids, other_type}) == 4
    assert (repeat["id"], repeat["duplicate"]) == (ids[0], True)
    assert agent.call("get", id=ids[0])["priority"] == 0.55
    assert agent.found("tuning", "recall") == [ids[0]]
    for _ in range(12):
        agent.remember("pool size is 12")
    assert agent.call("get", id=ids[0])["priority"] == 1


def test_a_corrected_fact_stays_corrected_and_its_history_is_kept(agent):
    ids = []
    for month, day in enumerate(("Monday", "Tuesday", "Friday"), 1):
        more = {"createdAt": f"2026-0{month}-01", "supersedes": ids[-1] if ids else None}
        ids.append(agent.remember(f"We deploy on {day}.", **more))
    agent.until_embedded()
    for tool in ("search", "recall", "semantic_recall"):
        assert agent.found("deploy Monday", tool) == ids[2:]
    assert [item["id"] for item in agent.call("list")["items"]] == ids[2:]
    assert agent.found("deploy", asOf="2026-02-15") == [ids[1]]
    assert agent.found("deploy", asOf="2025-12-31") == []
    for one in ids:
        history = [version["id"] for version in agent.call("get", id=one)["history"]]
        assert history == [other for other in ids if other != one]
    agent.call("forget", id=ids[1])
    assert agent.call("get", id=ids[0])["supersededBy"] == ids[2]
    again = agent.remember("We deploy on Monday.", supersedes=ids[2])
    assert agent.found("deploy", "recall") == [again]


def test_four_gateways_write_at_once_and_one_correction_wins(brain, project):
    agents = brain.team(project, "abcd")
    old = agents[0].remember("The limit is 5.")

    def write(number):
        for note in range(100):
            agents[number].remember(f"note {note} of writer {number}")

    def correct(number):
        return agents[number].call("remember", content=f"The limit is 6{number}.", supersedes=old)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
        replies = list(pool.map(correct, range(4)))
    (winner,) = [reply["id"] for reply in replies if reply["success"]]
    assert all(winner in reply["error"] for reply in replies if not reply["success"])
    pages = [agents[0].call("list", page=page, limit=100) for page in range(1, 6)]
    assert len({item["id"] for page in pages for item in page["items"]}) == pages[0]["total"] == 401


def test_a_decision_supersedes_the_last_on_its_topic(agent):
    first = agent.call("save_decision", topic="Job queue", content="Keep it in Postgres.")
    repeat = agent.call("save_decision", topic="Job queue", content="Keep it in Postgres.")
    second = agent.call("save_decision", topic="job  QUEUE", content="Move to Redis.", source="adr")
    assert (repeat["memoryId"], repeat["duplicate"]) == (first["memoryId"], True)
    assert second["superseded"] == first["memoryId"] and "supersedes" in second["message"]
    (hit,) = agent.call("recall", query="job queue")["results"]
    assert (hit["id"], hit["type"], hit["source"]) == (second["memoryId"], "config", "adr")
    corrected = agent.remember("Job queue: move to Redis in May.", supersedes=hit["id"])
    back = agent.call("save_decision", topic="Job queue", content="Keep it in Postgres.")
    assert back["superseded"] == corrected


def test_forget_leaves_the_text_nowhere(brain, agent):
    saved = agent.call("save_decision", topic="quokkatopic", content="The wombatword stays.")
    agent.remember("The wombatword stays put.", tags="numbattag")
    agent.until_embedded()
    sql(brain, "ANALYZE")
    assert "wombatword" in everything_kept(brain)
    for found in agent.found("wombatword", "recall"):
        assert agent.call("forget", id=found) == {"success": True, "id": found}
    assert not re.search("wombat|quokka|numbat", everything_kept(brain))
    assert agent.call("forget", id=saved["memoryId"])["error"]
    assert agent.call("search", query="wombatword")["empty"] is True


def test_related_names_what_a_write_may_contradict(agent):
    port = agent.remember("The staging API listens on port 8080.")
    agent.remember("Avatars are resized by the image worker.")
    reply = agent.call("remember", content="The staging API listens on port 8081.")
    assert [related["id"] for related in reply["related"]] == [port]
    agent.until_embedded()

    def related_across_languages():
        reply = agent.call("remember", content="预发布环境的 API 监听端口是 9090。")
        agent.call("forget", id=reply["id"])
        return port in [related["id"] for related in reply["related"]]

    eventually(related_across_languages, pause=0.2)


@pytest.mark.unhurried
def test_parallel_writes_get_their_related_memories_or_are_told(agent):
    old = [agent.remember(f"Service{n}x listens{n}y on port{n}z 80.") for n in range(130)]
    time.sleep(0.2)  # Which ends the burst.
    changes = [{"content": f"Service{n}x listens{n}y on port{n}z 81."} for n in range(130)]
    replies = agent.at_once("remember", changes)
    found = [
        was in [r["id"] for r in new["related"]] for was, new in zip(old, replies, strict=True)
    ]
    missed = [new for one, new in zip(found, replies, strict=True) if not one]
    assert all(new["degraded"] and "brain_search" in new["relatedNote"] for new in missed)
    assert sum(found) > 16


def test_words_are_found_with_or_without_their_accents(agent):
    ids = [agent.remember(text) for text in ("Le déploiement à Łódź", "Deploiement manuel")]
    assert set(agent.found("deploiement", "recall")) == set(ids)
    assert agent.found("DÉPLOIEMENT", "recall") == ids
    assert agent.found("lodz", "recall") == ids[:1]


def test_new_labels_leave_the_word_counts_true(brain, agent, project):
    def counts():
        asked = [lexeme(project, term) for term in ("alpha", "beta")]
        found = dict(sql(brain, "SELECT * FROM lexemes WHERE lexeme = ANY ($1)", asked))
        return [found.get(one, 0) for one in asked]

    stored = agent.remember("alpha")
    agent.remember("alpha", tags="beta")
    assert counts() == [1, 1]
    agent.call("forget", id=stored)
    assert counts() == [0, 0]


def test_lists_and_statistics_describe_the_live_memories(agent):
    assert agent.call("memory_stats")["oldestMemory"] is None
    low = agent.remember("low", priority="0.1", createdAt="2026-03-01", tags="a, b", type="skill")
    high = agent.remember("high", priority=0.9, createdAt="2026-01-01T08:00+08:00", tags=["a"])

    def listed(**arguments):
        return [item["id"] for item in agent.call("list", **arguments)["items"]]

    assert listed() == listed(tags="a") == [high, low]
    assert listed(sortBy="created") == [low, high]
    assert listed(type="skill") == listed(tags=json.dumps(["b", "a"])) == [low]
    assert listed(pageSize=1, page=2) == [low] and listed(page=2) == []
    agent.call("get", id=low)
    eventually(lambda: agent.call("memory_stats")["topByAccess"][0]["id"] == low)
    stats = agent.call("memory_stats")
    assert (stats["total"], stats["byType"]) == (2, {"skill": 1, "conclusion": 1})
    assert stats["oldestMemory"] == "2026-01-01T00:00:00Z"


async def test_a_write_that_waited_for_its_scope_sees_the_repeat_made_meanwhile(
    brain, agent, project
):
    agent.remember("The scope exists.")
    made = {"type": "conclusion", "author": "other", "session": "s"}
    first = Memory(project=project, content="Said twice.", created_at=datetime.now(UTC), **made)
    with closing(Database(brain.settings.postgres_address)) as database:
        async with database.transaction(20) as db:
            await memories.lock(db, project)
            await memories.add(db, [first])
            repeat = asyncio.create_task(asyncio.to_thread(agent.remember, "Said twice."))
            while not await db.fetch(_BLOCKED_BY_US):
                await asyncio.sleep(0.02)
    assert await repeat == first.id
    assert agent.call("list")["total"] == 2


async def test_writes_waiting_behind_a_large_one_leave_other_projects_a_connection(
    brain, agent, project
):
    agent.remember("The scope exists.")
    other, teammate = brain.agent(f"{project}-other"), brain.agent(project, "second")
    writes = [{"content": text} for text in ("The migration failed. " * 1000, *"abcdefgh")]
    with closing(Database(brain.settings.postgres_address)) as database:
        async with database.transaction(60) as db:
            await db.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            await memories.lock(db, project)
            waiting = asyncio.create_task(asyncio.to_thread(agent.at_once, "remember", writes[:1]))
            while not await db.fetch(_BLOCKED_BY_US):
                await asyncio.sleep(0.02)
            behind = asyncio.create_task(
                asyncio.to_thread(teammate.at_once, "remember", writes[1:])
            )
            await asyncio.sleep(0.5)
            assert await asyncio.to_thread(other.remember, "Served meanwhile.")
    assert all(reply["success"] for reply in [*await waiting, *await behind])
    agent.call("forget", id=waiting.result()[0]["id"])  # Spares the embedding worker.
