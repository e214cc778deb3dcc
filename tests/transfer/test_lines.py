import json

from brain.core.quoting import wrap
from brain.importers import lines
from brain.workspace.files import Workspace


def write_lines(path, *lines):
    text = "\r\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
    path.write_text(text, encoding="utf-8-sig")
    return path


def test_plain_lines_keep_their_facts_and_each_fault_is_placed(brain, cli, tmp_path):
    agent = brain.agent(cli.project, cwd=tmp_path)
    old = agent.remember("The port is 80.")
    dated = {"createdAt": "March 4, 2025 9:30 PM", "priority": 7, "author": "lin", "tags": "a, b"}
    (tmp_path / "ports.py").write_text("PORT = 443")
    path = write_lines(
        tmp_path / "facts.data",
        "{broken",
        {"content": "Dated.", **dated},
        "",
        {"content": "Which day?", "createdAt": "03/04/2025"},
        {"content": "Unknown key.", "colour": "red"},
        {"content": "The port is 443.", "supersedes": old, "files": "./ports.py"},
        {"content": "Corrects nothing.", "supersedes": "m-none"},
        {"content": wrap(["injected"], "en")},
        {"content": "nul \0"},
        *({"content": f"Filler {number}."} for number in range(300)),
        {"content": " Dated. "},
    )
    dry = cli.take(path, "--dry-run", status=1)
    assert agent.call("memory_stats")["total"] == 1
    real = cli.take(path, status=1)
    assert dry["counts"] == real["counts"] == {"memories": {"added": 302, "present": 1}}
    reasons = {int(s["place"].rpartition(":")[2]): s["reason"] for s in real["skipped"]}
    causes = {1: "JSON", 4: "ambiguous", 5: "colour", 7: "m-none", 8: "injection", 9: "NUL"}
    assert {line: causes[line] in reason for line, reason in reasons.items()} == dict.fromkeys(
        causes, True
    )
    kept = agent.call("get", id=agent.found("Dated", "recall")[0])
    assert (kept["priority"], kept["author"], kept["tags"]) == (1, "lin", ["a", "b"])
    assert kept["createdAt"] == "2025-03-04T21:30:00Z"
    tied = agent.call("get", id=old)["supersededBy"]
    assert "stale" not in agent.call("get", id=tied)
    (tmp_path / "ports.py").write_text("PORT = 8443")
    assert agent.call("get", id=tied)["stale"]

    agent.remember("Replaced.", supersedes=kept["id"])
    before = cli.state()
    again = cli.run("import", path, check=False)
    assert f"Skipped {path}:4: `createdAt` is ambiguous" in again.stdout
    assert "records..." in again.stderr
    assert cli.state() == before
    assert [r["content"] for r in before[3:303]] == [f"Filler {n}." for n in range(300)]


def test_the_memory_servers_graph_becomes_one_memory_for_each_fact(cli, tmp_path):
    path = write_lines(
        tmp_path / "memory.json",
        {"type": "entity", "name": "Lin", "entityType": "person", "observations": ["DBA", "Tea"]},
        {"type": "entity", "name": "Shop", "entityType": "app", "observations": []},
        {"type": "relation", "from": "Lin", "to": "Shop", "relationType": "works_on"},
    )
    assert cli.take(path)["format"] == "mcp-memory"
    facts = ["Lin (person): DBA", "Lin (person): Tea", "Shop (app)", "Lin works on Shop"]
    assert [record["content"] for record in cli.own_records()] == facts


def test_a_line_passes_on_the_keys_that_it_gives_and_no_others(tmp_path):
    given = [
        {"content": "Bare.", "supersedes": "m-1", "tags": None},
        {"content": "Back to the defaults.", "supersedes": "m-1", "priority": 0.5, "files": []},
    ]
    bare, restated = (f.record for f in lines.plain_list(tmp_path, given, Workspace(tmp_path)))
    assert bare.model_fields_set == {"content", "supersedes", "session"}
    assert restated.model_fields_set - bare.model_fields_set == {"priority", "files", "file_hashes"}


def test_a_line_with_a_topic_is_a_decision(agent, cli, tmp_path):
    old = agent.call("save_decision", topic="Queue", content="Redis")["memoryId"]
    path = write_lines(tmp_path / "decided.jsonl", {"topic": "queue", "content": "Postgres"})
    assert cli.take(path)["counts"] == {"decisions": {"added": 1}}
    new = agent.call("get", id=agent.call("get", id=old)["supersededBy"])
    assert (new["type"], new["content"]) == ("config", "queue: Postgres")
