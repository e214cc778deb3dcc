import json

from tests.repositories import new_repository

GUIDE = """# Guide
## Build
Compile with bazel.
```sh
# not a heading
```
## Deploy
Ship with helm.
## Style
Prefer tabs.
"""


def test_a_changed_note_supersedes_its_old_parts(agent, cli, tmp_path):
    cli.cwd = root = new_repository(tmp_path / "app")
    note = root / "AGENTS.md"
    note.write_text(GUIDE)
    (root / "CLAUDE.md").symlink_to(note)
    (installed := root / "venv/lib/site-packages").mkdir(parents=True)
    (installed / "LICENSE.txt").write_text("Somebody else's.")
    assert cli.take(root)["counts"] == {"memories": {"added": 3}}
    agent.until_embedded()
    assert agent.found("how is it compiled", "semantic_recall")
    (hit,) = agent.call("recall", query="bazel")["results"]
    assert hit["file"] == "AGENTS.md"
    assert hit["content"].startswith("Guide > Build\n") and "# not a heading" in hit["content"]

    note.write_bytes(b"\xef\xbb\xbf" + GUIDE.replace("\n", "\r\n\r\n").encode().strip())
    assert cli.take(note)["counts"] == {"memories": {"present": 3}}

    note.write_text(GUIDE.replace("bazel", "cmake").partition("## Style")[0])
    counts = {"memories": {"added": 1, "present": 1, "retired": 2}}
    assert cli.take(note, "--dry-run")["counts"] == cli.take(note)["counts"] == counts
    assert not agent.found("bazel", "recall") and not agent.found("tabs", "recall")
    assert [agent.call("get", id=hit["id"])["supersededBy"]] == agent.found("cmake", "recall")

    agent.remember("We left that tool for Argo.", supersedes=agent.found("helm", "recall")[0])
    note.write_text(GUIDE)
    cli.take(note)
    assert agent.found("bazel", "recall") and agent.found("tabs", "recall")
    assert not agent.found("helm", "recall") and not agent.found("cmake", "recall")


def test_a_note_longer_than_a_batch_is_revised_as_one(agent, cli, tmp_path):
    note = tmp_path / "long.txt"
    note.write_text("".join(f"# Part {n}\nfact{n}\n" for n in range(300)))
    cli.take(note)
    note.write_text("".join(f"# Part {n}\nfact{n}\n" for n in range(1, 299)) + "# Part 299\nfresh")
    assert cli.take(note)["counts"] == {"memories": {"added": 1, "present": 298, "retired": 2}}
    (old,) = agent.call("get", id=agent.found("fresh", "recall")[0])["history"]
    assert (old["content"], agent.call("memory_stats")["total"]) == ("Part 299\nfact299", 299)


def test_claude_codes_memory_folder_gives_one_memory_for_each_file(cli, tmp_path):
    files = {
        "MEMORY.md": "# Memory\n- [Role](role.md) — who\n- [Tests](tests.md) — how\n",
        "role.md": "---\nname: Role\ntype: user\nmodified: 2026-02-03T04:05:06Z\n---\nA DBA.\n",
        "tests.md": "---\nname: Tests\ndescription: Rule: no mocks\nmetadata:\n  type: feedback\n"
        "---\nUse a real database.\n## Why\nSee [[role]].",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "old.md").write_bytes("旧的笔记".encode("gbk"))
    (skipped,) = cli.take(tmp_path, status=1)["skipped"]
    assert skipped["place"].endswith("old.md") and "UTF-8" in skipped["reason"]
    role, tests = cli.own_records()
    assert (role["area"], role["createdAt"]) == ("persona", "2026-02-03T04:05:06Z")
    assert tests["type"] == "lesson"
    assert tests["content"] == "Tests\nRule: no mocks\nUse a real database.\n## Why\nSee [[role]]."


def test_a_decision_record_leaves_search_when_it_is_superseded(agent, cli, tmp_path):
    record = "# 2. Mail\nDate: 2024-05-06\n## Status\n{}\n## Decision\nSend it by sendmail."
    (path := tmp_path / "0002-mail.md").write_text(record.format("Accepted"))
    cli.take(path)
    (hit,) = agent.call("recall", query="sendmail")["results"]
    assert hit["createdAt"].startswith("2024-05-06") and "Status: Accepted" in hit["content"]
    path.write_text(record.format("Superseded by [5. Relay](0005-relay.md)"))
    cli.take(path)
    assert not agent.found("sendmail", "recall")
    assert cli.take(path)["counts"] == {"memories": {"present": 3}}
    assert "Status: Superseded by 5. Relay" in cli.own_records()[-1]["content"]


def test_a_new_title_reaches_every_part_but_undoes_no_correction(agent, cli, tmp_path):
    (path := tmp_path / "guide.md").write_text(GUIDE)
    cli.take(path)
    agent.remember("We left that tool for Argo.", supersedes=agent.found("helm", "recall")[0])
    path.write_text(f"---\ntitle: Storefront\n---\n{GUIDE}")
    cli.take(path)
    assert len(agent.found("Storefront", "recall")) == 2 and not agent.found("helm", "recall")
    assert agent.call("memory_stats")["total"] == 3


def test_an_ascii_terminal_loses_nothing_and_is_told_what_was_left_out(brain, cli, tmp_path):
    def run(*words):
        ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
        return brain.run(*words, cwd=tmp_path, BRAIN_PROJECT=cli.project, **ascii_only).stdout

    (folder := tmp_path / "笔记").mkdir()
    (folder / "部署.md").write_text("---\ndate: soon\n---\n周二发布 café", encoding="utf-8")
    (folder / "表.csv").write_text("a,b")
    *_, notice, reason, place = run("import", "笔记").splitlines()
    assert "`date` is not a date" in notice and "The file's date is used" in notice
    assert reason.startswith("Left out (1): It is a CSV table") and place == "  ??/?.csv"
    assert "???? caf?" in run("list")
    printed = run("recall", "周二", "--json")
    (hit,) = json.loads(printed.encode("ascii"))["results"]
    assert (hit["file"], hit["content"]) == ("笔记/部署.md", "部署\n周二发布 café")


def test_a_search_finds_that_a_proposal_was_rejected_and_not_what_it_proposed(agent, cli, tmp_path):
    (path := tmp_path / "0004.md").write_text(
        "---\ntitle: Adopt Gradle\nstatus: rejected\n---\n## Decision\nWe delete the Makefile."
    )
    cli.take(path)
    (hit,) = agent.call("recall", query="Gradle")["results"]
    assert "Status: rejected" in hit["content"] and not agent.found("Makefile", "recall")
    assert cli.take(path)["counts"] == {"memories": {"present": 2}}
