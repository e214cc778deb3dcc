"""What `scrub` leaves of whole requests. The credentials are made up, and joined at run time."""

import json

import pytest

from brain.core.quoting import wrap
from brain.gateway.scrubbing import scrub
from brain.schemas.catalogue import EVERY_TOOL
from brain.schemas.fields import MAX_CONTENT_CHARS
from tests.core.redaction_samples import WORD, key_lines

TOKEN = "gh" + "p_" + "Zx81Qm" * 6
KEY = key_lines("PRIVATE" + " KEY")
BLOCK = wrap(["## Decisions", '- "Pool size is 12, per process" (ann, 2026-03-01)', "OK."], "en")
WHEN = {"createdAt": "2026-03-01", "updatedAt": "2026-03-01"}


def scrubbed(name, **arguments):
    tool = EVERY_TOOL[name]
    request, _ = scrub(tool, tool.parse(arguments))
    if request is None:
        return None
    left = request.model_dump(mode="json", exclude_unset=True)
    assert tool.parse(left) == request  # As the worker will.
    return left


def memory(**fields):
    return {"record": "memory", "session": "s", **fields}


def note(*contents):
    parts = [memory(id=f"n-{n}9f86d081884c7d659a2f", content=c) for n, c in enumerate(contents)]
    return {"record": "note", "file": "a.md", "at": "2026-03-01", "outline": [], "parts": parts}


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("record_outcome", {"task": "Deploy", "success": True, "steps": KEY}),
        ("record_outcome", {"task": KEY[0], "success": True, "summary": KEY[1], "steps": KEY[2:]}),
        ("record_outcome", {"task": "Find the db password", "success": True, "summary": WORD}),
        ("save_snapshot", {"conclusions": "\n".join(KEY)}),
        ("save_snapshot", {"userInfo": {"key": KEY, "db password": WORD}}),
        ("save_snapshot", {"userInfo": {"env": [{"value": WORD, "name": "DB_PASSWORD"}]}}),
        ("remember", {"content": "A key", "tags": KEY[:-1]}),
        ("save_decision", {"content": f"{WORD} until March", "topic": "db password"}),
        ("save_decision", {"topic": f"CI uses {TOKEN[:9]}", "content": TOKEN[9:]}),
        ("task_update", {"title": "Staging password", "details": WORD}),
        ("task_update", {"title": TOKEN[:9], "progress": "begun", "details": TOKEN[9:]}),
        ("import_records", {"records": [memory(topic="db password", content=WORD)]}),
        ("import_records", {"records": [memory(content=line) for line in KEY]}),
    ],
)
def test_a_secret_that_is_spread_over_fields_goes(tool, arguments):
    left = json.dumps(scrubbed(tool, **arguments))
    assert "REDACTED" in left and not [s for s in (WORD, TOKEN[9:], *KEY[1:-1]) if s in left]


def test_a_key_cut_over_a_notes_parts_goes_and_their_headings_and_ids_stay():
    given = note(*(f"Runbook > Deploy\n{line}" for line in KEY[:4]), "Runbook > Undo\nRoll back.")
    parts = scrubbed("import_records", records=[given])["records"][0]["parts"]
    assert [part["id"] for part in parts] == [part["id"] for part in given["parts"]]
    assert [part["content"] for part in parts] == [
        *["Runbook > Deploy\n[REDACTED:private-key]"] * 4,
        "Runbook > Undo\nRoll back.",
    ]


def test_two_keys_that_are_both_secrets_keep_their_values():
    left = scrubbed("save_snapshot", userInfo={TOKEN: "prod", TOKEN + "a": "staging"})
    assert list(left["userInfo"].values()) == ["prod", "staging"]


@pytest.mark.parametrize(
    ("secret", "marker"), [(WORD, "[REDACTED]"), (WORD[3:9], "***"), ("k", "*")]
)
@pytest.mark.parametrize(
    ("tool", "field", "limit", "others"),
    [
        ("remember", "content", MAX_CONTENT_CHARS, {}),
        ("remember", "tags", 200, {"content": "c"}),
        ("save_decision", "topic", 200, {"content": "c"}),
        ("lock_acquire", "reason", 500, {"filePath": "a"}),
        ("record_outcome", "steps", 2000, {"task": "t", "success": True}),
        ("save_snapshot", "userInfo", MAX_CONTENT_CHARS, {}),
        ("search", "query", 10_000, {}),
    ],
)
def test_a_text_at_its_limit_gets_a_shorter_marker(tool, field, limit, others, secret, marker):
    text = f"amqp://app:{secret}@mq then ".ljust(limit, "z")
    left = scrubbed(tool, **others, **{field: text})[field]
    assert "".join(left) == text.replace(f":{secret}@", f":{marker}@")


def test_only_the_field_at_its_limit_gets_a_shorter_marker():
    short = f"password={WORD}"
    record = memory(content=short, tags=[f"{short} ".ljust(200, "z")])
    left = scrubbed("import_records", records=[record])["records"][0]
    assert left["content"] == "password=[REDACTED:password]"
    assert left["tags"][0].startswith("password=[REDACTED] z")


@pytest.mark.parametrize(
    ("tool", "given", "echoed"),
    [
        ("task_update", {"title": "Tune"}, {"details": BLOCK, "progress": {"seen": [BLOCK]}}),
        ("task_update", {"taskId": "t", "status": "completed"}, {"title": BLOCK}),
        ("lock_acquire", {"filePath": "a"}, {"reason": BLOCK}),
        ("lock_release", {"filePath": "a"}, {"note": BLOCK}),
        ("hook", {"kind": "prompt", "hostSession": "s"}, {"text": BLOCK[:-30]}),
        ("save_snapshot", {"buffer": "Half done"}, {"conclusions": BLOCK}),
        ("remember", {"content": "A fact"}, {"tags": BLOCK.replace("\n", r"\n")}),
        ("record_outcome", {"task": "t", "success": True, "steps": ["a"]}, {"summary": BLOCK}),
    ],
)
def test_an_argument_that_held_only_our_block_counts_as_not_given(tool, given, echoed):
    assert scrubbed(tool, **given, **echoed) == given


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("remember", {"content": BLOCK, "tags": ["pool"]}),
        ("plan", {"task": BLOCK}),
        ("task_update", {"title": BLOCK, "claim": True}),
        ("task_update", {"taskId": "t", "progress": BLOCK}),
        ("save_snapshot", {"pendingTodos": BLOCK}),
        ("record_outcome", {"task": "t", "success": True, "steps": BLOCK}),
        ("import_records", {"records": [memory(content=BLOCK)]}),
    ],
)
def test_a_call_with_nothing_left_to_store_is_refused(tool, arguments):
    assert scrubbed(tool, **arguments) is None


@pytest.mark.parametrize(
    "middle", [BLOCK.split("\n"), BLOCK.split("\n")[:4], [BLOCK[:-30]], [BLOCK[:-30], BLOCK]]
)
def test_the_items_around_our_block_stay(middle):
    assert scrubbed("save_snapshot", conclusions=["Before", *middle, "After"]) == {
        "conclusions": ["Before", "After"]
    }


def test_an_imported_task_keeps_its_own_words():
    task = {"record": "task", "id": "t", "title": "Tune", "author": "a", **WHEN}
    left = scrubbed("import_records", records=[task | {"details": f"{BLOCK}\nMine."}])
    assert left["records"][0]["details"] == "Mine."
