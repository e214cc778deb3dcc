import json
import os
import sqlite3
from contextlib import closing

import pytest

from brain.cli.omissions import Omissions, summary
from brain.importers.formats import recognise
from brain.importers.found import Found, Skipped
from brain.schemas.errors import Invalid
from brain.workspace.files import Workspace
from tests.repositories import git, new_repository

ISSUE = {"id": "bd-1", "title": "Fix it", "status": "open", "issue_type": "bug"}
ENTITY = {"name": "web", "entityType": "app", "observations": ["is small"]}
RELATION = {"from": "web", "to": "db", "relationType": "uses"}


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"About {name}.")


def read(path, root):
    """The notes that are read, and the reason for each place that is not."""
    items = list(recognise(path, Workspace(root)).items)
    left = {os.path.relpath(i.place, root): i.reason for i in items if isinstance(i, Skipped)}
    return sorted(item.record.file for item in items if isinstance(item, Found)), left


def test_agents_rules_are_read_and_other_hidden_notes_are_named(tmp_path):
    rules = [
        *(".cursor/rules/deep/a.mdc", "web/.cursor/rules/b.mdc", ".cursorrules", "web/.clinerules"),
        *(".clinerules/01-a.md", ".cline/rules/a.md", ".claude/rules/a/b.md", ".claude/CLAUDE.md"),
        *(".github/copilot-instructions.md", ".github/instructions/a/go.instructions.md"),
    ]
    hidden = [".private", ".claude/commands", ".clinerules/workflows", "node_modules"]
    write(tmp_path, *rules, *(f"{folder}/a.md" for folder in hidden))
    write(tmp_path, ".draft.md", ".idea/a.xml", ".beads/issues.jsonl", "a.rst", "a.py")
    files, left = read(tmp_path, tmp_path)
    assert files == sorted(rules)
    assert set(left) == {*hidden, ".draft.md", ".beads", "a.rst", "."}
    assert "beads" in left[".beads"] and "reStructuredText" in left["a.rst"] and ".py" in left["."]
    assert read(tmp_path / ".private", tmp_path) == ([".private/a.md"], {})


def test_links_are_followed_once(tmp_path):
    write(tmp_path, "top/real/a.md", "shared/b.md", "beside.md")
    links = {"again": "real", "out": "../shared", "up": "..", "gone.md": "x", "loop": "loop"}
    for name, target in links.items():
        (tmp_path / "top" / name).symlink_to(target)
    (tmp_path / "shared/back").symlink_to("../top")
    os.mkfifo(tmp_path / "top/pipe.md")
    files, left = read(tmp_path / "top", tmp_path)
    assert files == ["shared/b.md", "top/real/a.md"]
    names = ("again", "up", "gone.md", "loop", "out/back", "pipe.md")
    assert set(left) == {f"top/{name}" for name in names}


def test_what_git_ignores_is_left_out_unless_it_is_named(tmp_path):
    root = new_repository(tmp_path / "app")
    inner = new_repository(root / "inner")
    write(root, "a.md", "out/deep/log.txt", "new/b.md", "new/b.local.md", "kept.local.md")
    write(root, "cache/a.bin", "inner/c.md", "inner/d.md")
    (root / ".gitignore").write_text("out/\ncache/\n*.local.md\n")
    (inner / ".gitignore").write_text("d.md\n")
    git(root, "add", "-f", "kept.local.md")
    files, left = read(root, root)
    assert files == ["a.md", "inner/c.md", "kept.local.md", "new/b.md"]
    assert set(left) == {"out", "new/b.local.md", "inner/d.md"}
    assert read(root / "new", root)[0] == ["new/b.md"]
    for named in ("out", "out/deep", "out/deep/log.txt"):
        assert read(root / named, root) == (["out/deep/log.txt"], {})


def lines(*records):
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("issues.jsonl", lines(ISSUE, ISSUE), "beads"),
        ("one.jsonl", lines(ISSUE), "beads"),
        ("list.json", json.dumps([ISSUE], indent=1), "beads"),
        ("chats.json", json.dumps([{"title": "Hi", "mapping": {}}]), "ChatGPT"),
        ("chat.jsonl", lines(*[{"role": "user", "content": "Hi"}] * 2), "chat log"),
        ("other.jsonl", lines(*[{"text": "Hi"}] * 60), "`text`; no `content`"),
        ("other.json", json.dumps({"cards": []}), "`cards`"),
        ("facts.csv", "a,b\n1,2", "CSV"),
        ("plan.org", "* Plan", "Org"),
        ("plan.adoc", "[source]\nx", "AsciiDoc"),
        ("paper", "%PDF-1.7\n", "PDF"),
        ("plan.docx", "PK\3\4\0", "Word"),
        ("main.c", "int x;", "Its format"),
    ],
    ids=lambda value: value[:15],
)
def test_an_unsupported_format_is_named(tmp_path, name, content, named):
    (tmp_path / name).write_text(content)
    with pytest.raises(Invalid, match="not supported") as refused:
        recognise(tmp_path / name, Workspace(tmp_path))
    assert named in str(refused.value).removeprefix(f"Cannot import {tmp_path / name}")


def test_a_database_is_known_by_its_content(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store")) as database:
        database.execute("CREATE TABLE notes (text)")
    with pytest.raises(Invalid, match="SQLite"):
        recognise(tmp_path / "store", Workspace(tmp_path))


def test_one_good_line_among_strange_ones_is_imported(tmp_path):
    (path := tmp_path / "a.csv").write_text(lines(*[{"text": "Hi"}] * 60, {"content": "Good."}))
    *_, last = recognise(path, Workspace(tmp_path)).items
    assert last.record.content == "Good."


TYPED = [ENTITY | {"type": "entity"}, RELATION | {"type": "relation"}]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(TYPED),
        json.dumps(TYPED, indent=2),
        f"[{json.dumps(TYPED[0])},\n{json.dumps(TYPED[1])}\n]",
        json.dumps({"entities": [ENTITY], "relations": [RELATION]}),
    ],
    ids=["compact", "indented", "ragged", "read_graph"],
)
def test_the_memory_servers_graph_may_be_one_document(tmp_path, text):
    (tmp_path / "graph.json").write_text(text)
    source = recognise(tmp_path / "graph.json", Workspace(tmp_path))
    facts = [item.record.content for item in source.items]
    assert (source.format, facts) == ("mcp-memory", ["web (app): is small", "web uses db"])


def test_the_closing_summary_counts_everything_and_stays_short():
    omissions = Omissions()
    for number in range(2000):
        omissions.add(Skipped(f"a:{number}", f"Bad at column {number}."))
        omissions.add(Skipped(f"b:{number}", f"Odd {'x' * number}.", faulty=False))
    groups = omissions.to_json()
    assert sum(group["count"] for group in groups) == 4000 and groups[-1]["count"] == 2000
    assert len(summary(groups)) < 100 and summary(groups)[-1] == "  and 1,990 more"
