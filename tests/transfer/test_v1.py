import json
import tomllib

import pytest

from brain.importers.v1 import pages

SNAPSHOT = """# 最后更新时间：2026-03-05 08:00:00 CST
## 📌 用户信息
- Runs a bike shop
## Current tasks
- Stocktake (half)
## 📝 待办
- Order chains
  from the new supplier
## 进行中
- **🔸 进行中**: Stocktake [2026-03-05 08:00:00 CST]
"""
CHECKPOINT = """<!-- PRE-CHECKPOINT {0} | 2026-03-04 10:00:00 CST -->
## 🔸 预检点 {0}（2026-03-04 10:00:00 CST）
### 任务
Step {0}
### 元信息
| 字段 | 值 |
|:---|:---|
| 状态 | {1} |
"""
CAPSULE = """---
id: CAP-0301-101010
name: Wheels: true them: fast
created: 2026-03-01
maturity: tested
success_count: 3
trigger_keywords: [wheel, 辐条]
pattern:
  - spin: then mark
notes: ""
---
"""


def fragment(name, kind, content, **more):
    return {
        "id": name,
        "type": kind,
        "content": content,
        "createdAt": "2026-03-01T01:00:00Z",
    } | more


def decision(topic, content, day):
    return {
        "topic": topic,
        "content": content,
        "source": None,
        "created_at": f"2026-03-{day} 01:00:00",
    }


@pytest.fixture
def workspace(tmp_path, project):
    decided = {"meta": {"conclusion": "Card only", "source": "codex"}, "accessCount": 4}
    fragments = [
        fragment(f"{project}-1", "lesson", "【教训】Grease the seatpost", priority=1.05),
        fragment(f"{project}-2", "conclusion", "【结论】Card only\n来源：codex", **decided),
        fragment(f"{project}-3", "idea", "Sell coffee"),
    ]
    at = {"created_at": "2026-03-03 01:00:00"}
    snapshot = {"session_key": "s1", "timestamp": at["created_at"], "task": "Rota", "notes": "Ask"}
    snapshot["decisions"] = [
        {"topic": "Pay", "content": "Cash too"},
        {"topic": "Hours", "content": "9-5"},
    ]
    files = {
        "memory/memory-store.json": {"version": 1, "fragments": {f["id"]: f for f in fragments}},
        "memory/sessions_decisions.json": {
            "1": decision("Pay", "Card only", "01"),
            "2": decision("Pay", "Cash too", "03"),
        },
        "memory/sessions_sessions.json": {"s1": snapshot},
        "memory/sessions_tasks.json": {"盘点": {"task_id": "盘点", "status": "in_progress", **at}},
        "memory/SNAPSHOT.md": SNAPSHOT,
        "memory/工作缓冲区.md": "# 工作缓冲区\n- [ ] Call the bank\n"
        + CHECKPOINT.format("aa", "✅ 完成")
        + CHECKPOINT.format("bb", "⏳ 进行中")
        + "## Later\nSweep",
        "MEMORY.md": "Not v1's own.",
        "memory/2026-03-02.md": "Punctures peak in autumn.",
        "memory/SNAPSHOT/copy.json": {"limits": {"max_retries": 9}},
        "skills/私人胶囊/CAP-0301-101010.md": CAPSULE,
    }
    for name, content in files.items():
        (path := tmp_path / "old" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
    return tmp_path / "old"


def test_a_workspace_comes_in_whole_and_once(agent, cli, workspace):
    counts = {"memories": 3, "decisions": 3, "capsules": 1, "sessions": 3, "entries": 5, "tasks": 1}
    first = cli.take(workspace)
    assert first["counts"] == {kind: {"added": number} for kind, number in counts.items()}
    assert [skipped["faulty"] for skipped in first["skipped"]] == [False] * 4
    assert first["skipped"][-1]["place"] == str(workspace / "MEMORY.md")
    assert cli.take(workspace)["counts"] == {kind: {"present": n} for kind, n in counts.items()}
    records = {record["id"]: record for record in cli.own_records()}
    lesson, card, idea = (records[f"{cli.project}-{number}"] for number in "123")
    assert (lesson["priority"], idea["type"], idea["tags"]) == (1, "conclusion", ["idea"])
    assert (card["topic"], card["author"], card["uses"]) == ("Pay", "codex", 4)
    assert records[card["supersededBy"]]["content"] == "Pay: Cash too"
    written = records["brain-v1-snapshot"]
    assert (written["updatedAt"], written["currentTasks"]) == (
        "2026-03-05T00:00:00Z",
        ["Stocktake (half)"],
    )
    assert written["pendingTodos"] == ["Order chains\n  from the new supplier"]
    (capsule,) = [record for record in records.values() if "standing" in record]
    assert capsule["content"] == "Wheels: true them: fast\n1. spin: then mark"
    assert (capsule["standing"]["streak"], capsule["tags"]) == (3, ["wheel", "辐条"])
    snapshot = agent.call("get_latest_snapshot")
    assert [checkpoint["text"] for checkpoint in snapshot["checkpoints"]] == ["Step bb"]
    assert [e["text"] for e in snapshot["buffer"]] == ["Ask", "- [ ] Call the bank", "Later\nSweep"]
    assert (records["盘点"]["status"], records["盘点"]["attempts"]) == ("in_progress", 0)


def test_a_snapshot_whose_time_was_left_blank_keeps_its_first_section(tmp_path):
    (path := tmp_path / "SNAPSHOT.md").write_text(
        SNAPSHOT.replace("2026-03-05 08:00:00 CST", "", 1)
    )
    *_, found = pages.snapshot("here", path)
    assert found.record.user_info == "Runs a bike shop"


def test_lancedb_needs_its_backup_and_a_late_decision_makes_no_double(agent, cli, workspace):
    cli.take(workspace / "memory/memory-store.json")
    (workspace / "memory/brain-lancedb").mkdir()
    (fault,) = [s for s in cli.take(workspace, status=1)["skipped"] if s["faulty"]]
    assert "no JSON backup" in fault["reason"]
    assert not agent.found("Card", "recall")
    row = fragment(f"{cli.project}-4", "skill", "Bleed brakes", metadata='{"source": "cline"}')
    (workspace / "memory/out.json").write_text(json.dumps({"version": 1, "fragments": [row]}))
    counts = cli.take(workspace)["counts"]
    assert (counts["memories"], counts["decisions"]) == ({"present": 3, "added": 1}, {"present": 3})
    assert agent.call("get", id=row["id"])["author"] == "cline"


def test_settings_are_added_to_the_users_own_without_any_key(unstarted, tmp_path):
    old = {
        "memory": {"lancedb": {"embeddingApiKey": "made-up-key"}},
        "limits": {"max_retries": 5, "days_abandoned": 90, "fragment_max_tokens": 2000},
        "models": {"code": "big", "simple": "$env:SMALL", "apiKey": "made-up-key"},
    }
    (path := tmp_path / "old/skills/brain/config/brain.config.json").parent.mkdir(parents=True)
    path.write_text(json.dumps(old))
    (tmp_path / "old/memory").mkdir()
    (tmp_path / "old/memory/memory-store.json").write_text('{"fragments": {}}')
    config, own = unstarted.home / "config.toml", "# Mine.\n[limits]\nmax_retries = 1\n"
    config.parent.mkdir()
    config.write_text(own)
    dry = json.loads(unstarted.run("import", "old", "--dry-run", "--json").stdout)
    assert (dry["counts"], config.read_text()) == ({"settings": {"added": 2, "present": 1}}, own)
    assert "made-up-key" not in unstarted.run("import", "old").stdout
    assert config.read_text().startswith(own)
    limits = {"max_retries": 1, "days_abandoned": 90}
    assert tomllib.loads(config.read_text()) == {"limits": limits, "models": {"code": "big"}}
