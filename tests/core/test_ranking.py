from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain.core import ranking
from brain.core.keywords import Keywords
from brain.core.ranking import Candidate
from brain.core.vectors import Probe, to_postgres

NOW = datetime(2026, 6, 1, tzinfo=UTC)
KEYWORDS = Keywords.weigh({"pool": 5, "size": 50, "absent": 0}, passages=100, length=1000)


def candidate(place, meaning, days=0, priority=0.5, uses=0, counts=None):
    made = NOW - timedelta(days)
    return Candidate(
        str(place), (0, 1), place, made, priority, uses, counts or {}, 10, None, meaning, meaning
    )


def ranked(*candidates):
    return ranking.score(candidates, KEYWORDS, None, NOW)


@given(st.integers(-9999, 9999), st.floats(0, 1), st.integers(0, 10**9))
def test_age_priority_and_use_cannot_outweigh_a_clearly_better_match(days, priority, uses):
    better = candidate(1, 0.56, days=9999, priority=0)
    assert ranked(candidate(9, 0.5, days, priority, uses), better)[0] is better


def test_a_rare_word_earns_more_and_an_absent_one_dilutes():
    rare, common = (sum(KEYWORDS.matches({term: 1}, 10).values()) for term in ("pool", "size"))
    assert common < rare < 0.5


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_a_neighbour_never_overtakes_the_leader(meanings):
    before = ranked(*(candidate(place, meaning) for place, meaning in enumerate(meanings)))
    best = before[0].score
    assert ranking.with_neighbours(before)[0].score == pytest.approx(best)


def test_a_leaders_neighbour_passes_a_stranger():
    found = ranked(candidate(10, 0.9), candidate(11, 0.3), candidate(50, 0.35))
    assert [c.place for c in ranking.with_neighbours(found)] == [10, 11, 50]


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 99)), min_size=1, max_size=8))
def test_alike_memories_come_newest_first_with_falling_scores(drawn):
    found = ranked(*(candidate(at, meaning, days) for at, (meaning, days) in enumerate(drawn)))
    scores = [c.score for c in found]
    order = ranking.newer_first(found, lambda a, b: True)
    assert [c.created_at for c in order] == sorted((c.created_at for c in found), reverse=True)
    assert [c.score for c in order] == pytest.approx(scores)


def test_the_older_stays_first_when_the_query_names_what_only_it_has():
    old, new = candidate(1, 0.6, days=9, counts={"pool": 1}), candidate(9, 0.6)
    assert ranking.newer_first(ranked(old, new), lambda a, b: True) == [old, new]


@pytest.mark.parametrize(("thread", "second"), [(0.0, 1), (0.6, 0)])
def test_only_a_coherent_session_lifts_its_neighbours(thread, second):
    """Every note has the project's own direction, and may have its session's too."""
    axes = np.eye(40, dtype=np.float32)
    session = [candidate(place, 0.9 if place == 5 else 0.3) for place in range(1, 30)]
    for one in session:
        one.vector = to_postgres(axes[0] + thread * axes[39] + axes[one.place])
    found = ranked(*session, candidate(2**32 + 1, 0.35))
    probe = Probe.around(1, 0.0, axes[1], axes[0], 1000)
    order = ranking.with_neighbours(found, ranking.coherence(found, probe.kinship))
    assert (order[0].place, order[1].session) == (5, second)


@pytest.mark.parametrize(("coherence", "second"), [(0.0, 30), (1.0, 20)])
def test_what_resembles_the_best_hit_rises_but_stays_below_it(coherence, second):
    axes = np.eye(4, dtype=np.float32)
    best, unlike, alike = candidate(10, 0.9), candidate(20, 0.4), candidate(30, 0.3)
    for one, axis in ((best, 1), (unlike, 2), (alike, 1)):
        one.vector = to_postgres(axes[0] + axes[axis])
    kinship = Probe.around(1, 0.0, axes[3], axes[0], 1000).kinship
    order = ranking.with_kin(ranked(best, unlike, alike), {0: coherence}, kinship)
    assert [one.place for one in order[:2]] == [10, second]


def test_an_identifier_counts_as_far_as_the_rest_of_the_query_matches():
    keywords = Keywords.weigh(dict.fromkeys(["=a.py", "slow", "import", "cold"], 2), 100, 1000)
    passing = candidate(1, 0.3, counts={"=a.py": 1, "slow": 1})
    about = candidate(9, 0.3, counts=dict.fromkeys(keywords.weights, 1))
    ranking.score([passing, about], keywords, None, NOW)
    assert passing.parts["exact"] < 0.05 and about.parts["exact"] == pytest.approx(ranking.EXACT)
