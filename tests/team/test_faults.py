from dataclasses import replace

import pytest

from benchmarks import task_queue
from benchmarks.fault_checker import History, Hold, Span, Stored, Write, violations
from benchmarks.fault_kinds import KINDS
from benchmarks.faults import Run, schedule
from tests.harness import THRIFTY, running_brain
from tests.servers import sql

SHORT = ["kill agent", "wipe redis", "kill session", "cut postgres", "pause recall"]
SHORT += ["kill redis", "kill postgres", "cut redis"]


def kinds(history, stored=None):
    return {kind for kind, _ in violations(history, stored or Stored([], [], []))}


@pytest.mark.unhurried
def test_a_short_run_loses_nothing_and_damage_to_its_database_is_seen():
    with running_brain(**THRIFTY) as brain:
        run = Run(brain, seed=1)
        run.through(SHORT)
        history = run.history
        assert violations(history, run.stored()) == []
        assert sorted(run.recoveries) == sorted(SHORT)
        assert history.leases and history.claims
        memory = next(write.text for write in history.memories if write.acknowledged)
        entry = next(write.text for write in history.entries if write.acknowledged)
        brain.agent("faults").remember(memory)
        sql(brain, "DELETE FROM entries WHERE text = $1", entry)
        assert violations(history, run.stored()) == [("lost", entry), ("doubled", memory)]


def test_a_schedule_is_seeded_and_has_every_kind():
    assert schedule(1, 100) == schedule(1, 100) != schedule(2, 100)
    assert set(schedule(1, len(KINDS))) == set(KINDS)


@pytest.mark.parametrize(
    ("acknowledged", "rows", "expected"),
    [
        (True, [("a", 0.5, True)], set()),
        (False, [], set()),
        (True, [], {"lost"}),
        (True, [("a", 0.6, True)], {"doubled"}),
        (False, [("a", 0.5, True)] * 2, {"doubled"}),
        (True, [("a", 0.5, False)], {"not embedded"}),
    ],
)
def test_planted_faults_in_memories(acknowledged, rows, expected):
    assert kinds(History(memories=[Write("a", acknowledged)]), Stored(rows, [], [])) == expected


@pytest.mark.parametrize(("copies", "expected"), [(0, {"lost"}), (1, set()), (2, {"doubled"})])
def test_planted_faults_in_entries_and_tasks(copies, expected):
    writes, task = [Write("a", True)], ("t", "a", "pending", None)
    assert kinds(History(entries=writes), Stored([], ["a"] * copies, [])) == expected
    assert kinds(History(tasks=writes), Stored([], [], [task] * copies)) == expected


FIRST = Hold("src", "one", asked=0, granted=1, until=30, token=1)
SECOND = Hold("src/a.py", "two", asked=10, granted=11, until=12, token=2)
OVERLAP = {"overlapping leases"}


@pytest.mark.parametrize(
    ("first", "events", "expected"),
    [
        ({}, {}, OVERLAP),
        ({"until": 10.5}, {}, set()),
        ({"subject": "src/a"}, {}, set()),
        ({"ttl_s": 5}, {}, set()),
        ({"ttl_s": 20}, {"silences": [Span(2, agent="one")]}, OVERLAP),
        ({}, {"resets": [Span(5, 6)]}, set()),
        ({}, {"resets": [Span(-2, -1), Span(13, 14)]}, OVERLAP),
        ({}, {"silences": [Span(2, agent="one")]}, set()),
        ({}, {"silences": [Span(2, 4, "one"), Span(9, agent="one"), Span(0, 9, "two")]}, OVERLAP),
        ({"until": 2, "token": 3}, {"resets": [Span(5, 6)]}, {"token did not rise"}),
        ({"until": 2, "token": 2}, {}, {"token did not rise"}),
    ],
)
def test_planted_faults_in_leases(first, events, expected):
    assert kinds(History(leases=[replace(FIRST, **first), SECOND], **events)) == expected


@pytest.mark.parametrize(
    ("first", "events", "expected"),
    [
        ({}, {}, {"two owners"}),
        ({"until": 10.5}, {}, set()),
        ({}, {"resets": [Span(5, 6)]}, {"two owners"}),
        ({}, {"silences": [Span(2, 20, "one")]}, set()),
        ({"obeyed": 21}, {"silences": [Span(2, 20, "one")]}, {"two owners"}),
        ({"until": 2, "completed": True}, {}, {"lost"}),
    ],
)
def test_planted_faults_in_claims(first, events, expected):
    claims = [replace(FIRST, subject="t", **first), replace(SECOND, subject="t")]
    assert kinds(History(claims=claims, **events)) == expected


def test_the_queues_checker_sees_each_broken_promise():
    steps = [(task, status) for task in "ab" for status in ("in_progress", "completed")]
    mail = [("agent-0", "#1#")]
    sound = task_queue.History({"a": [], "b": ["a"]}, steps, ["a", "b"], mail, mail)
    assert task_queue.violations(sound) == {}
    for damage, name in [
        ({"changes": steps[:3]}, "unfinished"),
        ({"changes": steps[2:] + steps[:2]}, "out of order"),
        ({"changes": [*steps, steps[-1]]}, "finished twice"),
        ({"finished": ["a", "a"]}, "finished twice"),
        ({"received": []}, "messages lost"),
        ({"received": mail * 2}, "messages doubled"),
    ]:
        assert list(task_queue.violations(replace(sound, **damage))) == [name]
