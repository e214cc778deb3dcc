from dataclasses import replace
from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from brain.core import forgetting
from brain.core.memory import GLOBAL, Memory
from brain.core.saving import Add, Draft, Mode, Refuse, Stored, decide
from brain.core.saving.drafts import INHERITED

START = datetime(2026, 3, 1, tzinfo=UTC)
MEMORIES = st.builds(
    Memory,
    project=st.sampled_from(["p", "p", GLOBAL]),
    type=st.sampled_from(["config", "config", "lesson"]),
    area=st.sampled_from(["knowledge", "habit"]),
    content=st.sampled_from(["a b", "a  b", "c"]),
    topic=st.sampled_from([None, "x", "X", "y"]),
    tags=st.sampled_from([[], ["t"]]),
    priority=st.sampled_from([0.1, 0.9]),
    author=st.just("a"),
    session=st.just("s"),
    created_at=st.sampled_from([START + timedelta(day) for day in range(3)]),
)
STEPS = st.lists(
    st.tuples(MEMORIES, st.none() | st.integers(0, 9), st.sets(st.sampled_from(list(INHERITED)))),
    max_size=8,
)


def worked_on(memories, steps, name):
    """Each step saves a memory, perhaps as a correction of an earlier one."""
    stored = Stored("p", memories)
    for at, (memory, corrects, stated) in enumerate(steps):
        ids = [known.id for known in (*memories, *stored.added)]
        old = ids[corrects % len(ids)] if ids and corrects is not None else None
        draft = Draft(replace(memory, id=f"{name}{at}"), supersedes=old, stated=stated)
        stored.apply(decide(draft, stored))
    return everything(memories, stored)


def everything(before, stored):
    return [*(stored.by_id(memory.id) for memory in before), *stored.added]


def restored(memories, export):
    stored = Stored("p", memories)
    for memory in export:
        stored.apply(decide(Draft(memory, Mode.RESTORE), stored))
    return everything(memories, stored)


def assert_sound(memories):
    topics = [(m.project, m.topic_key) for m in memories if m.live and m.topic]
    assert len(topics) == len(set(topics))
    by_id = {memory.id: memory for memory in memories}
    for memory in memories:
        for _ in memories:
            memory = by_id.get(memory.superseded_by, memory)
        assert memory.live, "every history ends in a memory that is in force"


@given(STEPS, MEMORIES)
def test_the_one_statement_write_agrees_with_the_full_decision(steps, memory):
    """The statement adds a plain draft unless its scope has ever held the same text."""
    memories, draft = worked_on([], steps, "m"), Draft(memory)
    held = any((m.project, m.hash) == (memory.project, memory.hash) for m in memories)
    assert draft.is_plain == (memory.topic is None)
    if draft.is_plain and not held:
        assert decide(draft, Stored("p", memories)) == decide(draft, Stored("p")) == Add(memory)


@given(MEMORIES, MEMORIES, st.sets(st.sampled_from(list(INHERITED))), st.booleans())
def test_a_correction_keeps_what_it_does_not_restate(old, new, stated, imported):
    new = replace(new, content=f"{old.content} ")
    draft = Draft(new, Mode.IMPORT if imported else Mode.SAVE, old.id, stated)
    verdict = decide(draft, Stored("p", [old]))
    assert isinstance(verdict, Add) and verdict.superseded[0].superseded_by == new.id
    for argument, name in INHERITED.items():
        assert getattr(verdict.memory, name) == getattr(new if argument in stated else old, name)


@given(STEPS)
def test_an_export_restores_whole_and_changes_nothing_at_home(steps):
    memories = worked_on([], steps, "m")
    assert_sound(memories)
    assert restored([], memories) == restored(memories, memories) == memories


@given(STEPS, STEPS, STEPS)
def test_copies_that_went_their_own_ways_merge_soundly(shared, ours, theirs):
    base = worked_on([], shared, "b")
    here, there = worked_on(base, ours, "h"), worked_on(base, theirs, "t")
    merged = restored(here, there)
    assert_sound(merged)
    assert {m.id for m in merged} == {m.id for m in (*here, *there)}
    assert restored(merged, there) == merged


def test_a_correction_of_something_unknown_is_refused():
    memory = Memory(
        project="p", type="task", content="a", author="a", session="s", created_at=START
    )
    assert isinstance(decide(Draft(memory, supersedes="m-1"), Stored("p")), Refuse)


def test_a_forgotten_text_is_cut_out_of_a_checkpoint_unless_it_is_too_short_to_tell():
    texts = ["Drop the orders (old) table", "low"]
    assert forgetting.without(" Drop the\norders (old) table ", texts) is None
    assert forgetting.without("low", texts) is None
    longer = "First: Drop the  orders (old) table, slowly"
    assert forgetting.without(longer, texts) == "First: [forgotten], slowly"


def note(content, **more):
    made = {"project": "p", "type": "config", "author": "a", "session": "s", "created_at": START}
    return Memory(content=content, **made | more)


def test_only_an_outcomes_first_line_is_a_task():
    assert forgetting.texts_of([note("Move it\nOnly Sam may")]) == ["Move it Only Sam may"]
    assert "Move it" in forgetting.texts_of([note("Move it\nSucceeded. Fine")])
    assert forgetting.without("先删除生产库，再说", ["删除生产库"]) == "先[forgotten]，再说"


def test_an_imported_line_makes_a_sessions_memory_last():
    passing = note("pg16", area="session", ends_with="s")
    kept = decide(Draft(note("pg16"), Mode.IMPORT), Stored("p", [passing])).memory
    assert kept == replace(passing, area="knowledge", ends_with=None)


def test_undated_lines_that_return_to_a_decision_leave_it_in_force_once():
    stored = Stored("p")
    for at in (START, START + timedelta(1)):
        for text in "ABA":
            line = Draft(note(text, topic="x", created_at=at), Mode.IMPORT)
            stored.apply(decide(line, stored))
        assert [(m.content, m.live) for m in stored.added] == [*zip("ABA", (0, 0, 1), strict=True)]


def test_a_correction_made_again_with_other_labels_is_refused():
    new = note("new")
    stored = Stored("p", [old := note("old").superseded(new.id, START), new])
    assert decide(Draft(note("new"), supersedes=old.id), stored).memory == new
    assert isinstance(decide(Draft(note("new", tags=["t"]), supersedes=old.id), stored), Refuse)
