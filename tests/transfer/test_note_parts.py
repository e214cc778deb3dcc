import os

import pytest

from brain.core.notes import part_key
from brain.importers.note_parts import Note
from brain.importers.statuses import verdict_of

FILES_DAY = "2024-01-01"
DECISION = "\n## Decision\nWe poll.\n"


@pytest.fixture
def note(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept")

    def read(text, name="note.md"):
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        os.utime(path, (0, 1704100000))
        return Note(path, name)

    return read


def parts(note):
    return list(note.parts().values())


def headings(note):
    return [part.content.partition("\n")[0] for part in parts(note)]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.md", "---\ntitle: Kafka\n---\nx\n## Why\ny", ["Kafka", "Kafka > Why"]),
        ("a.md", "---\ntitle: Kafka\n---\n# kafka!\n## Why\ny", ["kafka! > Why"]),
        ("a.md", "---\ntitle: Kafka\n---\n# 7. Kafka\n## Why\ny", ["7. Kafka > Why"]),
        ("a.md", "---\ntitle: On Kafka\n---\n# Kafka\n## Why\ny", ["On Kafka > Why"]),
        ("a.md", "---\ntitle: Go\n---\n# Google\ny", ["Go > Google"]),
        ("a.md", "Badge\n# Kafka\n## Why\ny", ["Kafka", "Kafka > Why"]),
        ("a.md", "# Kafka\n# Why\ny", ["Kafka", "Kafka > Why"]),
        ("kafka.md", "# Kafka\nx\n# Why\ny", ["Kafka", "Kafka > Why"]),
        ("CLAUDE.md", "# Build\nx\n# Style\ny", ["Build", "Style"]),
        ("README.md", "## Build\nx\n## Style\ny", ["Build", "Style"]),
        ("kafka.md", "## Why\nx\n## How\ny", ["kafka > Why", "kafka > How"]),
        ("Night jobs.md", "x\n## Links\ny", ["Night jobs", "Night jobs > Links"]),
        ("Night jobs.md", "## Links\ny", ["Night jobs > Links"]),
        ("a.md", "## Kafka\nx\n### Why\ny", ["Kafka", "Kafka > Why"]),
        ("部署.md", "x", ["部署"]),
        ("scratch.txt", "x", ["x"]),
    ],
)
def test_each_part_starts_with_its_notes_title_once(note, name, text, expected):
    assert headings(note(text, name)) == expected


def test_in_a_vault_the_files_name_is_the_title(note):
    note("", "vault/.obsidian/app.json")
    assert headings(note("x", "vault/tools/redis.md")) == ["redis"]


def test_a_note_of_properties_alone_is_one_memory(note):
    (part,) = parts(note("---\ntitle: Printer\nfloor: 3\nports: [80, 631]\ntags: it\n---\n"))
    assert (part.content, part.tags) == ("Printer\nfloor: 3\nports: 80; 631", ["it"])


@pytest.mark.parametrize(
    "tags", ["a, b", "[a, '', b, a]", "#a #b", "[#a, #b]", "\n  - '#a'\n  - #b\n  - ", "[a，b]"]
)
def test_tags_as_people_write_them(note, tags):
    assert parts(note(f"---\nTags: {tags}\n---\nx"))[0].tags == ["a", "b"]


def test_tags_past_the_limits_cost_only_themselves(note):
    read = note(f"---\ntags: [{'x' * 201}, {', '.join(f't{n}' for n in range(51))}]\n---\nx")
    assert len(parts(read)[0].tags) == 50 and read.faults[0].startswith("2 of its `tags`")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "---\ncreated: [[2025-06-07]]\n---\nx"),
        ("a.md", "---\ndate: 2025-06-07 (roughly)\n---\nx"),
        ("a.md", "---\ncreated: 2020-01-01\nDate modified: Saturday, June 7th 2025\n---\nx"),
        ("a.md", "+++\ndate = 2025-06-07\n+++\nx"),
        ("2020-01-01.md", "# Retro\n**Date:** 7 June 2025\nx"),
        *((name, "x") for name in ("2025-06-07-retro.md", "log_20250607.txt", "2025/06/07.md")),
        *((name, "x") for name in ("2025_06_07.md", "2025年6月7日.md", "202506071200 Idea.md")),
    ],
)
def test_a_note_is_dated_by_what_it_says_or_is_called(note, name, text):
    read = note(text, name)
    assert (str(parts(read)[0].created_at.date()), read.faults) == ("2025-06-07", [])


@pytest.mark.parametrize("date", ["{{date}}", "03/04/2025", "2025-02-30", "2025", "[a, b]"])
def test_a_bad_date_gives_way_to_the_files_and_is_told(note, date):
    read = note(f"---\ndate: {date}\n---\nKept.", "ticket-12345678.md")
    assert [(p.content, str(p.created_at.date())) for p in parts(read)] == [("Kept.", FILES_DAY)]
    assert "`date`" in read.faults[0] and FILES_DAY in read.faults[1]


STATUSES = {
    "stands": [
        *("Accepted", "✅ **Approved** on 2025-01-01", "Proposed\n\nAccepted", "已接受"),
        "Accepted\n\nSupersedes [2. Rejected mail](0002.md)",
        "Accepted. Rejected alternatives are below.",
        *("Accepted; partly superseded by ADR-9", "Accepted\nSuperseded by: N/A"),
        *("Rejected in May, then accepted", "- [x] Accepted\n- [ ] Rejected", "已采纳，取代 ADR-2"),
    ],
    "superseded": [
        *("Superseded", "Superceded by [9. Accepted input](0009.md)", "superseded-by ADR-9"),
        *("~~Accepted~~ Superseded", "Accepted (superseded by ADR-9)", "已被 ADR-9 取代"),
        *("Accepted\n\nSupersedes ADR-1\n\nSuperseded by ADR-9", "[Superseded](0009.md)"),
        "Accepted\n\nThis decision was later superseded by ADR-9.",
    ],
    "deprecated": ["DEPRECATED since v2", "2024-01-01 accepted\n2025-01-01 withdrawn", "已废弃"],
    "rejected": ["rejected", "❌ Rejected: too slow", "Proposed -> Rejected", "已拒绝"],
    None: [
        *("done", "Supersedes ADR-1", "Partly superseded", "Superseded jobs are pruned nightly."),
        "Proposed | Accepted | Deprecated | Superseded",
        "- Accepted: agreed\n- Deprecated: old\n- Superseded: see its successor",
    ],
}


@pytest.mark.parametrize(
    ("status", "verdict"), [(status, v) for v, statuses in STATUSES.items() for status in statuses]
)
def test_what_a_status_means(status, verdict):
    assert verdict_of(status) == verdict


@pytest.mark.parametrize(("status", "in_force"), [("Accepted", True), ("Deprecated", False)])
@pytest.mark.parametrize(
    "head",
    [
        "# 3. Polling\n\nDate: 2023-04-05\n\n## Status\n\n{}\n",
        "---\nstatus: {}\ndate: 2023-04-05\n---\n# Polling",
        "# Polling\n* Status: {}\n* Deciders: all\n* Date: 2023-04-05",
        "# Polling\n**Status:** {} | **Date**: April 5, 2023",
        "# Polling\n| | |\n|-|-|\n|Date|5-April-2023\n|**Status**|{}|\n| Superseded by: | N/A |",
        "# Polling\n| Status | Date |\n|---|---|\n| {} | 2023-04-05 |",
        "# Polling\n**Status**\n\n{}\n\n**Date:**\n\n2023-04-05",
        "# Polling\n## Metadata\n- Status: {}\n- Date: 2023-04-05",
        "# Polling\n## Status: {}\n## Date\n2023-04-05",
        "# Polling\n- 状态：{}\n- 日期：2023年4月5日",
        "# Polling\nDate: 2023-04-05\n# Status\n{}\n# Decision\nYes.",
    ],
)
def test_a_decision_record_keeps_its_date_and_status(note, head, status, in_force):
    found = parts(note(head.format(status) + DECISION))
    assert {(str(p.created_at.date()), p.superseded_at is None) for p in found} == {
        ("2023-04-05", in_force)
    }
    heading, *rest = found[-1].content.split("\n")
    assert "Polling > " in heading and rest == [f"Status: {status}", "We poll."]


@pytest.mark.parametrize(
    "text",
    [
        "---\nstatus: draft\n---\n# Plan\nx",
        "---\nstatus: deprecated\n---\n# The v1 API\nx",
        "---\nstatus: deprecated\ndate: 2025-01-01\n---\nThe v1 API is served until June.",
        "# Crash on save\nDate: 2025-01-01\nStatus: Rejected\n\nSave twice.",
        "# ADR 4\nStatus: Accepted (superseded 0003)",
        "# ADR 4\n## Status\nAccepted\n\nSuperseded ADR-0002 on 2024-05-01",
        "# Job at the mill\nStatus: rejected",
        "# Queue\n## Status\nSuperseded jobs are pruned nightly.",
        "# Fields\n- superseded by: the id of its successor",
        "# Template\n```\nStatus: Superseded\n```",
        "# Decisions\n| ADR | Status |\n|-|-|\n| 1 | Superseded |\n| 2 | Accepted |",
    ],
)
def test_an_ordinary_note_stays_in_force(note, text):
    assert {part.superseded_at for part in parts(note(text))} == {None}


@pytest.mark.parametrize(
    "text",
    [
        "# Poll\nStatus: Withdrawn\n## Context\nx",
        "---\nstatus: withdrawn\n---\n## Considered options\nx",
    ],
)
def test_a_context_and_a_verdict_make_a_record_and_the_user_is_told(note, text):
    read = note(text)
    assert parts(read)[0].superseded_at and "kept as history" in read.remarks()[0]


@pytest.mark.parametrize(
    "keys",
    [
        "date created: Thursday, March 2nd 2023, 9:00:00 am",
        "\nTitle: Polling\nDate: 2023-03-02",
        "date: 2023-03-02\nupdated: 2025-06-01",
    ],
)
def test_a_record_is_dated_by_its_decision(note, keys):
    (part,) = parts(note(f"---\n{keys}\n---{DECISION}"))
    assert str(part.created_at.date()) == "2023-03-02"


def test_each_record_of_a_log_has_its_own_status_and_date(note):
    entry = "## ADR-{0}: Way {0}\nDate: 2023-01-0{0}\nStatus: {1}\n### Why\nx\n"
    found = parts(note("# Log\n" + entry.format(1, "Superseded") + entry.format(2, "Accepted")))
    assert [(p.created_at.day, p.superseded_at is None) for p in found] == [
        *[(1, False)] * 2,
        *[(2, True)] * 2,
    ]


def test_of_a_rejected_record_only_the_rejection_is_in_force(note):
    found = parts(note("# Polling\nStatus: Rejected" + DECISION))
    (live,) = [part.content for part in found if not part.superseded_at]
    assert live.startswith("Polling\nStatus: Rejected\n") and "We poll" not in live


@pytest.mark.parametrize(
    ("name", "keys", "expected"),
    [
        (".cursor/rules/a.mdc", "globs: *.ts\nalwaysApply: false", "Applies to: *.ts\nx"),
        (".cursor/rules/a.mdc", "globs: *.ts\nalwaysApply: true", "x"),
        (".claude/rules/a.md", "paths:\n  - a/**\n  - b/**", "Applies to: a/**, b/**\nx"),
        (".github/instructions/a.instructions.md", "applyTo: '**'", "x"),
        ("a.md", "paths: [a]", "x"),
    ],
)
def test_a_rule_says_which_files_it_is_for(note, name, keys, expected):
    assert parts(note(f"---\n{keys}\n---\nx", name))[0].content == expected


@pytest.mark.parametrize(
    ("name", "keys", "area"),
    [
        ("roles/guest.md", "title: Guest", "knowledge"),
        ("memory/me.md", "", "persona"),
        ("copied/me.md", "name: Me\ndescription: Who", "persona"),
    ],
)
def test_type_user_is_a_persona_only_in_claude_codes_files(note, name, keys, area):
    (part,) = parts(note(f"---\ntype: user\n{keys}\n---\nx", name))
    assert part.area == area
    if area == "knowledge":  # It must replace the persona that is stored under the released key.
        assert part.id != part_key(name, "Guest", "Guest\nx", "user")


def test_released_keys_stay_and_a_new_title_changes_only_their_first_half(note):
    released = part_key("a.md", "Guide > Build", "Guide > Build\nUse make.", "", "ci")
    text = "---\ntags: ci\n{}---\n# Guide\n## Build\nUse make."
    assert list(note(text.format(""), "a.md").parts()) == [released]
    (titled,) = note(text.format("title: Shop\n"), "a.md").parts()
    assert titled != released and titled[-12:] == released[-12:]
