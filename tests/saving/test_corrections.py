import json

import httpx2
import pytest

from tests.harness import eventually
from tests.repositories import new_repository
from tests.transfer.conftest import Commands


@pytest.fixture
def root(tmp_path):
    made = new_repository(tmp_path / "app")
    (made / "tax.py").write_text("RATE = 19")
    return made


@pytest.fixture
def agent(brain, project, root):
    return brain.agent(project, "first", cwd=root)


def is_stale(agent, memory_id):
    whole = agent.call("get", id=memory_id)
    assert not {"fileHashes", "unhashed"} & whole.keys()
    return whole.get("stale", False)


def test_a_correction_keeps_the_rest_and_hashes_its_files_anew(brain, agent, project, root):
    kept = {"type": "config", "area": "habit", "scope": "global", "tags": ["vat"], "priority": 0.9}
    old = agent.remember(f"{project} charges 19%.", files="tax.py", **kept)
    (root / "tax.py").write_text("RATE = 20")
    assert is_stale(agent, old)
    new = agent.remember(f"{project} charges 20%.", supersedes=old)
    whole = agent.call("get", id=new)
    assert whole == whole | kept | {"files": ["tax.py"]} and not is_stale(agent, new)

    (root / "tax.py").write_text("RATE = 21")
    line = {"content": f"{project} charges 21%.", "supersedes": new, "priority": 0.5}
    (root / "fix.jsonl").write_text(json.dumps(line))
    Commands(brain, project, root).take("fix.jsonl")
    (root / "tax.py").write_text("RATE = 21.5")
    imported = agent.call("get", id=agent.call("get", id=new)["supersededBy"])
    assert imported == imported | kept | {"priority": 0.5, "stale": True}

    confirmed = agent.call("remember", content=line["content"], supersedes=imported["id"])
    assert (confirmed["id"], confirmed["duplicate"]) == (imported["id"], True)
    assert not is_stale(agent, imported["id"])
    bare = agent.remember(line["content"], supersedes=imported["id"], files=[], scope="project")
    assert agent.call("get", id=bare)["files"] == []
    assert len(agent.call("forget", id=old, allVersions=True)["erased"]) == 4


def test_a_correction_made_without_a_checkout_is_hashed_by_its_first_reader(
    brain, agent, project, root
):
    old = agent.remember("The rate is 19%.", files="tax.py")
    (root / "tax.py").write_text("RATE = 20")
    arguments = {"content": "The rate is 20%.", "supersedes": old}
    body = {"tool": "remember", "arguments": arguments, "caller": {"project": project}}
    transport = httpx2.HTTPTransport(uds=str(brain.settings.home.gateway_socket))
    with httpx2.Client(transport=transport) as http:
        new = http.post("http://localhost/api/call", json=body).json()["id"]
    assert not is_stale(agent, new)
    (root / "tax.py").write_text("RATE = 21")
    assert is_stale(agent, new) and is_stale(agent, new)


def test_white_space_alone_can_be_corrected(agent):
    broken, mended = "build:\n    make all", "build:\n\tmake all"
    old = agent.remember(broken)
    reply = agent.call("remember", content=mended, supersedes=old)
    assert (reply["duplicate"], reply["superseded"]) == (False, old)
    assert [item["content"] for item in agent.call("list")["items"]] == [mended]
    assert agent.remember(mended, supersedes=old) == agent.remember(broken) == reply["id"]


def test_a_corrected_decision_is_still_found_and_shown_by_its_topic(agent):
    old = agent.call("save_decision", topic="Ledger storage", content="SQLite.")["memoryId"]
    new = agent.remember("Postgres, from May.", supersedes=old)
    assert agent.found("ledger", "recall") == [new]
    assert '"Ledger storage: Postgres, from May."' in agent.call("inject")["injection"]


def test_a_corrected_capsule_keeps_its_maturity_unless_its_steps_are_others(agent):
    done = {"task": "Rotate the logs", "success": True, "steps": ["stop", "mv"]}
    old = agent.call("record_outcome", **done)["capsuleId"]
    agent.call("record_outcome", **done)
    new = agent.call("get", id=agent.remember("Rotate the logs\n1. stop\n2. mv -f", supersedes=old))
    assert (new["area"], new["standing"]["maturity"]) == ("experience", "tested")
    other = agent.remember("Rotate the logs\n1. Switch logging off", supersedes=new["id"])
    assert agent.call("get", id=other)["standing"]["maturity"] == "raw"


def test_a_corrected_session_memory_ends_with_its_correctors_session(brain, agent, project):
    second = brain.agent(project, "second")
    old = second.remember("Trying port 1.", area="session")
    new = agent.remember("Trying port 2.", supersedes=old)
    second.close()
    eventually(lambda: not agent.call("get", id=old)["success"])
    assert agent.call("get", id=new)["area"] == "session"


def test_a_projects_decision_comes_before_a_global_one(agent, project):
    def in_force():
        found = agent.call("get_latest_snapshot")["recentDecisions"]
        return [decision["content"] for decision in found if decision["topic"] == project]

    old = agent.call("save_decision", topic=project, content="black")["memoryId"]
    shared = agent.remember("ruff", supersedes=old, scope="global")
    assert in_force() == ["ruff"]
    agent.call("save_decision", topic=project, content="yapf")
    assert in_force() == ["yapf"]
    agent.call("forget", id=shared)


def test_a_notes_versions_and_corrections_follow_it(brain, agent, project, root):
    cli = Commands(brain, project, root)

    def take(status, port, indent=" ", tags="a"):
        front = f"---\nstatus: {status}\ntags: {tags}\n---\n# Ports\n"
        text = f"## Context\n```\nproxy:\n{indent}tls: on\n```\n## Decision\nUse port {port}."
        (root / "0001.md").write_text(front + text)
        return cli.take("0001.md")

    take("proposed", 1)
    (first,) = agent.found("proxy", "recall")
    take("accepted", 1)
    take("accepted", 1, indent="  ")
    (latest,) = agent.call("recall", query="proxy")["results"]
    assert "\n  tls" in latest["content"] and len(agent.call("get", id=first)["history"]) == 2
    fix = agent.remember("Bind to 2.", supersedes=agent.found("decision", "recall")[0])
    take("accepted", 1, tags="b")
    assert not agent.found("decision", "recall")
    assert fix in take("accepted", 3)["notices"][0]
    take("superseded", 1)
    assert agent.call("list")["total"] == 0


def test_a_corrected_part_keeps_its_note_and_outlasts_the_next_import(brain, agent, project, root):
    (root / "guide.md").write_text("# Build\nUse make.\n# Ship\nUse helm.")
    (cli := Commands(brain, project, root)).take("guide.md")
    new = agent.remember("Build with bazel.", supersedes=agent.found("make", "recall")[0])
    assert cli.take("guide.md")["counts"] == {"memories": {"present": 2}}
    assert agent.found("build", file="guide.md")[0] == new and not agent.found("make", "recall")
