from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain.core.merging import Merge, as_memory
from brain.importers.dates import in_iso
from brain.importers.markdown import sections
from brain.schemas.tool import Call, Caller
from brain.schemas.transfer import MemoryLine

NOW = datetime(2026, 3, 1, tzinfo=UTC)
CALL = Call(id="c", at=NOW, caller=Caller(project="p", agent="a", session="s"), arguments={})
SPELLINGS = [
    *("%Y-%m-%dT%H:%M:%S%z", "%Y/%m/%d %H:%M:%S %z", "%Y年%m月%d日 %H:%M:%S%z"),
    *("%a, %d %b %Y %H:%M:%S %z", "%B %d, %Y %I:%M:%S %p %z", "%Y%m%dT%H%M%S%z"),
    *("%a %b %d %H:%M:%S %Y %z", "%a %b %d %Y %H:%M:%S GMT%z (Some Standard Time)"),
]


@given(st.integers(0, 2**31), st.integers(-48, 56), st.sampled_from(SPELLINGS))
def test_each_spelling_of_a_time_means_that_time(seconds, quarters, spelling):
    moment = datetime.fromtimestamp(seconds, timezone(timedelta(minutes=15 * quarters)))
    assert datetime.fromisoformat(in_iso(moment.strftime(spelling))) == moment


@pytest.mark.parametrize(
    "text", ["2026-03-01 08:00 UTC+8", "2026-03-01 05:30 GMT+5:30", "Sun Mar  1 00:00:00 UTC 2026"]
)
def test_a_zone_may_be_named_and_its_hour_short(text):
    assert datetime.fromisoformat(in_iso(text)) == NOW


@pytest.mark.parametrize(
    "text", ["01/02/2026", "2026-02-30", "soon", "2026-03-01 09:00 CST", "2026-03-01 13:00 am"]
)
def test_a_doubtful_date_is_refused(text):
    with pytest.raises(ValueError, match="like 2026-03-01"):
        in_iso(text)


@given(st.lists(st.sampled_from(["# {}", "## {}", "{}", "```", "~~~", "", "    {}", "- {}"])))
def test_splitting_a_note_loses_no_word(shapes):
    text = "\n".join(shape.format(f"w{at}x") for at, shape in enumerate(shapes))
    kept = " ".join(" ".join([*section.trail, section.body]) for section in sections(text))
    assert all(f"w{at}x" in kept for at, shape in enumerate(shapes) if "{}" in shape)


def merged(stored, lines):
    merge = Merge("p", stored.values(), ())
    outcomes = {merge.take(line, as_memory(line, CALL)) for line in lines}
    return stored | merge.added | merge.superseded, outcomes


FACTS = st.tuples(st.sampled_from("abc"), st.sampled_from([None, "x", "y"]), st.integers(0, 3))


def lines_from(facts, name):
    return [
        MemoryLine(
            id=f"{name}{at}",
            content=text,
            topic=topic,
            session="s",
            created_at=NOW + timedelta(day),
        )
        for at, (text, topic, day) in enumerate(facts)
    ]


def exported(stored):
    kept = ("id", "content", "topic", "session", "created_at", "superseded_at", "superseded_by")
    return [MemoryLine(**{key: getattr(m, key) for key in kept}) for m in stored.values()]


@given(st.lists(FACTS, max_size=8), st.lists(FACTS, max_size=8))
def test_brains_that_trade_exports_lose_nothing_and_a_repeat_changes_nothing(ours, theirs):
    here, _ = merged({}, lines_from(ours, "h"))
    there, _ = merged({}, lines_from(theirs, "t"))
    there, _ = merged(there, exported(here))
    here, _ = merged(here, exported(there))
    again, outcomes = merged(here, exported(there))
    assert again == here and outcomes <= {"present"}
    live = [m.topic or m.content for m in here.values() if not m.superseded_at]
    assert sorted(live) == sorted({topic or text for text, topic, _ in ours + theirs})
