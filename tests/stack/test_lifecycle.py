import json
import os
import signal

import psutil
import pytest

from brain.schemas.tool import Queue
from tests.harness import THRIFTY, Brain, ToolError, eventually, free_port
from tests.servers import own_servers, redis_of, sql


def processes_of(brain, word):
    found = psutil.process_iter(["cmdline", "environ"])
    return [
        process
        for process in found
        if word in (process.info["cmdline"] or ())
        and (process.info["environ"] or {}).get("BRAIN_HOME") == str(brain.home)
    ]


def test_ten_hosts_get_one_stack_and_its_data_survives_down_and_up(tmp_path):
    folder = tmp_path / ("a long, spaced 路径 " * 4).strip()  # Too long for a socket.
    folder.mkdir(mode=0o700)
    brain = Brain(folder, **THRIFTY)
    try:
        agents = brain.team("p", [None] * 10)
        stored = [agent.remember(f"Host {n} was here.") for n, agent in enumerate(agents)]
        assert len(processes_of(brain, "brain.supervisor")) == 1
        assert len({item["author"] for item in agents[0].call("list")["items"]}) == 10
        brain.run("up")
        status = json.loads(brain.run("status", "--json").stdout)
        assert {"postgres", "redis", *Queue} <= {process["name"] for process in status["processes"]}
        pids = brain.pids().values()
        brain.run("down")
        assert brain.run("status", check=False).returncode == 1
        eventually(lambda: not any(map(psutil.pid_exists, pids)))
        with pytest.raises(ToolError, match=r"Redis is not answering.*brain up"):
            agents[0].call("list")
        brain.run("up")
        agents[0].until_embedded()
        assert sorted(agents[0].found("who came by?", "semantic_recall", top_k=20)) == sorted(
            stored
        )
        assert "has started" in brain.run("logs", "recall").stdout

        before = brain.pids()
        os.kill(before["supervisor"], signal.SIGKILL)
        brain.run("up")
        assert brain.pids() | {"supervisor": 0} == before | {"supervisor": 0}
    finally:
        brain.close()


def test_without_a_model_or_database_tools_are_listed_and_calls_say_why(unstarted):
    unstarted.env |= {
        "BRAIN_DATABASE_URL": f"postgresql://nobody@127.0.0.1:{free_port()}/none",
        "BRAIN_MODEL": str(unstarted.folder / "no-model"),
    }
    agent = unstarted.agent("p")
    assert agent.request("tools/list")["tools"]
    with pytest.raises(ToolError, match="Postgres is not answering"):
        agent.call("search", query="anything")
    failing = {issue["component"] for issue in agent.call("healthcheck")["issues"]}
    assert {"postgres", "model"} <= failing


def test_notes_saved_without_an_embedder_outlive_a_redis_wipe_and_gain_vectors(unstarted):
    broken = unstarted.run("up", check=False, BRAIN_MODEL=str(unstarted.folder / "no-model"))
    assert broken.returncode == 1 and "Cannot load the model" in broken.stderr
    agent = unstarted.agent("p")
    stored = [agent.remember(f"Sensor s{number}x reads high.") for number in range(50)]
    with redis_of(unstarted) as redis:
        redis.flushall()
    for number, one in enumerate(stored):
        assert agent.call("get", id=one)["success"]
        assert agent.found(f"s{number}x", "recall")[0] == one
    reply = agent.call("search", query="sensor")
    assert reply["degraded"] and reply["results"] and "embedding worker" in reply["fusion_note"]
    with pytest.raises(ToolError, match="embedding worker"):
        agent.call("semantic_recall", query="sensor")
    assert not agent.call("healthcheck")["ok"]
    assert agent.call("memory_stats")["pendingEmbeddings"] == 50
    unstarted.run("up")
    agent.until_embedded()
    assert sql(unstarted, "SELECT count(*) FROM vectors") == [(50,)]

    sql(unstarted, "INSERT INTO migrations VALUES (900, 'future', '')")
    recall = unstarted.pids()["recall"]
    os.kill(recall, signal.SIGTERM)  # A worker checks the schema when it starts.
    eventually(lambda: unstarted.pids()["recall"] != recall)
    assert "newer than this brain" in unstarted.run("up", check=False).stderr


def test_servers_of_the_users_own_replace_the_embedded_ones(unstarted):
    with own_servers() as urls:
        unstarted.env |= urls | {"TZ": "Pacific/Auckland"}
        unstarted.run("up")
        agent = unstarted.agent("p")
        stored = agent.remember("Kept on our own server.", createdAt="2031-03-10T07:30+08:00")
        assert agent.found("server", since="2031-03-09T23:30Z", until="2031-03-09") == [stored]
        assert sql(unstarted, "SELECT id FROM memories") == [(stored,)]
        assert not {"postgres", "redis"} & unstarted.pids().keys()
        unstarted.close()
