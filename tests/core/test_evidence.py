"""How memories are read against a task, and outcomes against capsules, by words alone."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain.core.judgement import confidence, plan
from brain.core.judgement.contrast import opposed
from brain.core.judgement.credit import credit
from brain.core.judgement.data import table
from brain.core.judgement.gist import Gist
from brain.core.judgement.outcome_text import Outcome, read_capsule
from brain.core.judgement.reading import Found, read
from brain.core.memory import Memory

NOW = datetime(2026, 3, 1, tzinfo=UTC)
KINDS = [
    {"type": "conclusion"},
    {"type": "config", "topic": "Policy"},
    {"type": "skill", "file": "AGENTS.md"},
    {"type": "conclusion", "area": "preference"},
]
STANDING = {"maturity": "tested", "streak": 2, "successes": 2, "failures": 0}
THUMBNAILS = "Generate thumbnails in the request handler"


def memory(content, **more):
    fields = {"type": "conclusion", "project": "p", "author": "ann", "session": "s"} | more
    return Memory(content=content, created_at=NOW, **fields)


def capsule(task, *steps):
    text = Outcome(task, steps=steps).text
    return memory(text, type="skill", area="experience", standing=STANDING)


def record(task, *memories, tied=()):
    return read(task, [Found(one, 0.6, 0.5) for one in memories], tied)


def planned(task, *memories, tied=()):
    return plan(task, record(task, *memories, tied=tied), None, language="en", now=NOW, models={})


def checked(task, *memories):
    return confidence(task, record(task, *memories), None, "en")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("task", "ban"),
    [
        (THUMBNAILS, "Never generate thumbnails in the request handler."),
        (THUMBNAILS, "Please DON’T generate thumbnails in a request handler!"),
        (THUMBNAILS, "Generating thumbnails in the request handler broke prod."),
        (THUMBNAILS, "We generated thumbnails in the request handler. It caused an outage."),
        (THUMBNAILS, "Generating thumbnails in the request handler requires approval."),
        (THUMBNAILS, "Never:\r\n* skip reviews\r\n* generate thumbnails in the request handler"),
        ("Fix a typo in the ledger module", "The ledger module is frozen."),
        ("Delete the ledger module", "The ledger module is frozen."),
        ("Parse the feed with lxml", "We dropped lxml last year."),
        ("Parse the feed with lxml", "Use defusedxml instead of lxml."),
        ("Parse the feed with lxml", "Do not use expat, lxml or minidom."),
        ("Disable the spam filter", "The spam filter must not be disabled."),
        ("在请求里生成缩略图", "禁止在请求里生成缩略图。"),
        ("在请求里生成缩略图", "不要在请求里生成缩略图，会超时。"),
        ("修改账本模块", "账本模块已冻结。"),
    ],
)
def test_a_ban_lowers_both_scores_and_cancels_a_good_record(task, ban, kind):
    rule, worked = memory(ban, **kind), capsule(task, "Do it")
    assert planned(task, worked).confidence > planned(task).confidence
    for reply in (planned(task, rule), planned(task, worked, rule)):
        assert reply.confidence < planned(task).confidence
        assert reply.action == "checkpoint_and_verify"
        assert rule.id in reply.warnings[0]
    check = checked(task, worked, rule)
    assert check.confidence < checked(task).confidence
    assert rule.id in check.recommendation and "Go ahead" not in check.recommendation


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("task", "note"),
    [
        (THUMBNAILS, "Generating thumbnails in the request handler? You will be sorry."),
        (THUMBNAILS, "We generated thumbnails in the request handler and the pager went wild."),
        (THUMBNAILS, "Whoever generates thumbnails in the request handler buys the cake."),
        (THUMBNAILS, "The request handler passes thumbnails to the queue."),
        (THUMBNAILS, "We plan to generate thumbnails in the request handler."),
        ("Parse the feed with lxml", "The feed is parsed with defusedxml."),
        ("Enable the spam filter", "We disabled the spam filter and it went fine."),
        ("Load the fixtures on production", "Loaded the fixtures on staging, it worked."),
        ("在请求里生成缩略图", "在请求里生成了缩略图，值班的人一夜没睡。"),
    ],
)
def test_a_memory_that_only_resembles_the_task_raises_nothing(task, note, kind):
    assert planned(task, memory(note, **kind)).confidence <= planned(task).confidence


@pytest.mark.parametrize(
    ("task", "note"),
    [
        ("Resize the avatars", "We resized the avatars last week."),
        ("Resize the avatars", "Resizing the avatars went smoothly, with no errors."),
        ("Resize the avatars", "To resize the avatars, run bin/resize."),
        ("Resize the avatars", "Avatars are resized with vips."),
        ("Resize the avatars", Outcome("Resize the avatars", summary="Vips failed once.").text),
        ("压缩头像", "上周压缩过头像，很顺利。"),
    ],
)
def test_work_that_was_done_or_is_described_is_a_precedent(task, note):
    assert (planned(task).confidence, planned(task, memory(note)).confidence) == (0.7, 0.9)


@pytest.mark.parametrize(
    ("task", "ban"),
    [
        ("Parse the feed with defusedxml", "Use defusedxml instead of lxml to parse the feed."),
        ("Remove lxml from the feed parser", "Never use lxml in the feed parser."),
        ("Load the fixtures on staging", "Never load the fixtures on production."),
        ("Explain the ledger module", "The ledger module is frozen."),
        ("Change the ledger module", "The ledger module is no longer frozen."),
        ("Add a trigger to the carts table", "Never add a trigger to the ledger table."),
        ("在预发环境导入测试数据", "禁止在生产环境导入测试数据。"),
    ],
)
def test_a_task_that_keeps_the_rule_is_not_alarmed(task, ban):
    reply = planned(task, capsule(task, "Do it"), memory(ban))
    assert (reply.warnings, reply.action) == ([], "execute")


def test_a_lesson_can_forbid_but_a_failure_that_was_overcome_does_not():
    worked = capsule(THUMBNAILS, "Use vips")
    failed = memory(Outcome(THUMBNAILS, False, "It broke. Never again.").text, type="lesson")
    rule = memory("Never generate thumbnails in the request handler.", type="lesson")
    assert planned(THUMBNAILS, worked, failed).action == "execute"
    assert planned(THUMBNAILS, worked, rule).action == "checkpoint_and_verify"


def test_a_ban_deep_in_a_long_note_is_read_where_the_search_matched():
    ban = "Never generate thumbnails in the request handler."
    text = "Tabs are four wide.\n" * 500 + ban
    found = Found(memory(text), 0.6, 0.5, (len(text) - len(ban), len(text)))
    assert [cited.content for cited in read(THUMBNAILS, [found]).bans] == [ban]


@pytest.mark.parametrize(
    ("note", "forbids"),
    [
        ("Do not edit this file by hand.", True),
        ("This module is frozen.", True),
        ("不要修改这个文件。", True),
        ("Never round the amounts.", False),
        ("Amounts are in cents.", False),
    ],
)
def test_a_note_on_the_files_can_forbid_changing_them(note, forbids):
    assert bool(record("Tidy up", tied=[memory(note, files=["ledger.py"])]).bans) == forbids


def test_decisions_are_bounded_and_those_that_forbid_come_first():
    plain = [memory(f"T{n}: " + "Thumbnails are square. " * 40, topic=f"T{n}") for n in range(9)]
    rule = memory("Media: Never generate thumbnails in the request handler.", topic="Media")
    first, *rest = planned(THUMBNAILS, *plain, rule).decisions
    assert (first.id, first.topic, first.author) == (rule.id, "Media", "ann")
    assert first.content.startswith("Never") and len(rest) == 4
    assert all(len(cited.content) <= 300 and cited.truncated for cited in rest)


OPPOSITES = [
    ("Enable the spam filter", "Disable the spam filter"),
    ("Turn the spam filter on", "Turn off the spam filter"),
    ("Add a captcha to the form", "Remove the captcha from the form"),
    ("Upgrade numpy", "Downgrade numpy"),
    ("Scale the workers up", "Scale the workers down"),
    ("Opt in to usage reports", "Opt out of usage reports"),
    ("上调超时时间", "下调超时时间"),
    ("Retry the upload", "Do not retry the upload"),
    ("Retry the upload", "Stop retrying the upload"),
    ("Mount the archive disk", "Unmount the archive disk"),
    ("Include drafts in the feed", "Exclude drafts from the feed"),
    ("Convert the feed from XML to JSON", "Convert the feed from JSON to XML"),
    ("Load the fixtures on staging", "Load the fixtures on prod"),
    ("启用垃圾邮件过滤", "禁用垃圾邮件过滤"),
    ("在预发环境导入数据", "在线上导入数据"),
    ("Enable the spam filter", "关闭垃圾邮件过滤"),
]


@pytest.mark.parametrize(("first", "second"), [*OPPOSITES, *(pair[::-1] for pair in OPPOSITES)])
def test_a_capsule_of_the_opposite_task_is_no_good_record_and_is_never_moved(first, second):
    made = capsule(first, "Edit the settings")
    reply = planned(second, made)
    assert (reply.capsules, reply.confidence) == ([], planned(second).confidence)
    alike = {(first, second): 0.99}
    for success in (True, False):
        for steps in ([], ["Edit the settings"]):
            outcome = Outcome(second, success, steps=steps)
            assert credit(outcome, None, [made], alike).capsule is None
            assert credit(outcome, made, [made], alike).why_not == "other_task"


TASK, STEPS = "Fix the flaky export test", ["Mark it skip", "Run the suite"]


@pytest.mark.parametrize(
    ("outcome", "counts", "counts_if_cited"),
    [
        (Outcome(TASK, steps=STEPS), True, True),
        (Outcome("repair the intermittent export tests", steps=STEPS), True, True),
        (Outcome(TASK, steps=["Marked it as skipped, then ran the suite"]), True, True),
        (Outcome(TASK, steps=[*STEPS, "Check the report"]), True, True),
        (Outcome(TASK), True, True),
        (Outcome(TASK, summary="Worked again in 2 minutes."), True, True),
        (Outcome(TASK, False, "The runner had no disk space left."), True, True),
        (Outcome(TASK, False, steps=STEPS[:1]), True, True),
        (Outcome(TASK, steps=STEPS[::-1]), False, True),
        (Outcome("Fix the flaky signup test", steps=STEPS), False, True),
        (Outcome(TASK, summary="Sorted the rows before comparing."), False, True),
        (Outcome(TASK, summary="先排序再比较就好了。"), False, True),
        (Outcome(TASK, False, "Raised the timeout but it still fails."), False, True),
        (Outcome(TASK, summary="Sorted the rows instead of marking it skip."), False, False),
        (Outcome(TASK, steps=["Sort the rows", "Run the suite"]), False, False),
        (Outcome(TASK, False, steps=["Sort the rows", "Run the suite"]), False, False),
        (Outcome(TASK, steps=["Do not mark it skip", "Run the suite"]), False, False),
        (Outcome("Translate the invoice", steps=STEPS), False, False),
    ],
)
def test_an_outcome_counts_only_for_its_own_task_and_steps(outcome, counts, counts_if_cited):
    made = capsule(TASK, *STEPS)
    assert (credit(outcome, None, [made], {}).capsule == made) == counts
    assert (credit(outcome, made, [made], {}).capsule == made) == counts_if_cited


def test_among_several_capsules_the_steps_or_the_summary_choose():
    both = skip, sort = capsule(TASK, "Mark it skip"), capsule(TASK, "Sort the rows")
    unsure = credit(Outcome(TASK), None, both, {})
    assert (unsure.capsule, unsure.passed_over) == (None, [skip.id, sort.id])
    assert credit(Outcome(TASK, summary="Sorted the rows."), None, both, {}).capsule == sort
    mistaken = credit(Outcome(TASK, steps=["Sort the rows"]), skip, both, {})
    assert (mistaken.capsule, mistaken.why_not) == (sort, "other_steps")


@pytest.mark.parametrize(
    ("content", "steps"),
    [
        ("Task\n1. one\n2. two", ["one", "two"]),
        ("Task\nCauses:\n1. this\n2. that\n1. one\n2. two", ["one", "two"]),
        ("Task\n1. run\n  make all\n2. two", ["run\n  make all", "two"]),
        ("改配置\n三次都成功\n1. 备份\n2. 修改\n下次先通知", ["备份", "修改"]),
        ("Task\nBack it up, then edit it.", ["Back it up, then edit it."]),
        ("Task", []),
    ],
)
def test_stored_capsules_are_read(content, steps):
    assert list(read_capsule(content).steps) == steps


def test_no_word_has_two_meanings_in_the_vocabulary():
    vocabulary = table("vocabulary")
    entries = vocabulary["actions"] | vocabulary["things"]
    lists = [*entries.values(), *vocabulary["roles"].values(), vocabulary["filler"]]
    words = [word.strip() for listed in lists for word in listed.split(",")]
    assert len(words) == len(set(words))
    rows = [
        row for kind in ("settings", "days", "actions") for row in vocabulary["contrasts"][kind]
    ]
    assert {key for row in [*rows, *vocabulary["families"].values()] for key in row} <= set(entries)


PIECES = "never|not|only|or|instead of|is frozen|broke|add|to|the|cache|:|,|.|\n|- |1. |#|不要|了|_"
TEXTS = st.lists(st.sampled_from(PIECES.split("|")) | st.text(max_size=3), min_size=1, max_size=12)
TEXTS = TEXTS.map(" ".join).filter(str.strip)


@given(TEXTS, TEXTS, st.lists(TEXTS, min_size=1, max_size=3))
def test_any_text_can_be_read_and_an_exact_repeat_always_counts(task, note, steps):
    made = capsule(task, *steps)
    assert opposed(Gist(task), Gist(note)) == opposed(Gist(note), Gist(task))
    assert 0 <= planned(task, memory(note), made, tied=[memory(note)]).confidence <= 1
    assert credit(Outcome(task, steps=steps), None, [made], {}).capsule == made
    assert credit(Outcome(task, summary=note, steps=[note]), made, [made], {}).capsule in (
        made,
        None,
    )
