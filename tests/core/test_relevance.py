import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain.core.chatter import is_chatter
from brain.core.keywords import Keywords
from brain.core.relevance import Relevance, Signs, background, grades
from brain.core.tokens import is_mostly_cjk
from brain.gateway.events._showing import _is_sure
from brain.schemas.search import Hit

NONE, POSSIBLE, LIKELY, SURE = Relevance


@pytest.mark.parametrize("drift", [-0.02, 0, 0.02])
@pytest.mark.parametrize(
    ("similarity", "more", "others", "expected"),
    [
        (0.5, {}, [0.1, 0.0], SURE),  # A store of three.
        (0.05, {}, [0.0, 0.0], NONE),
        (0.18, {}, [0.6, 0.0], NONE),  # Chance gives as much.
        (0.18, {"share": 0.3, "rarity": 4}, [0.6, 0.0], POSSIBLE),
        (0.3, {}, [0.0, 0.0], POSSIBLE),
        (0.5, {}, [0.45] * 20, POSSIBLE),  # As near as everything else.
        (0.75, {}, [0.75] * 20, SURE),  # Many are equally right.
        (0.55, {}, [0.3] * 20, LIKELY),
        (0.53, {"rarity": 15}, [0.3] * 20, SURE),
        (0.53, {"words_can_match": False}, [0.3] * 20, SURE),
        (0.2, {"share": 1, "rarity": 16, "identifiers": True}, [0.3] * 20, SURE),
        (0.2, {"share": 1, "rarity": 4, "identifiers": True}, [0.3] * 20, LIKELY),
        (0.2, {"share": 0.2, "rarity": 5, "identifiers": True}, [0.3] * 20, NONE),
    ],
)
def test_a_hit_is_graded_against_the_rest_of_its_store(similarity, more, others, expected, drift):
    level = background(s + drift for s in [similarity, *others])
    assert grades([Signs(similarity + drift, **more)], level) == [expected]


@pytest.mark.parametrize(
    ("share", "rarity", "expected"),
    [(1, 9, SURE), (0.4, 20, SURE), (0.9, 3, LIKELY), (0.3, 4, POSSIBLE), (0.1, 2, NONE)],
)
def test_without_a_vector_the_words_decide(share, rarity, expected):
    assert grades([Signs(None, share, rarity)], background([None])) == [expected]


def test_a_sure_hit_takes_the_likely_ones_along_and_no_others():
    assert grades([Signs(0.4), Signs(0.3)]) == [LIKELY, POSSIBLE]
    assert grades([Signs(0.8), Signs(0.4), Signs(0.3)]) == [SURE, SURE, POSSIBLE]


@given(st.floats(0, 1), st.floats(0, 1), st.floats(0, 1), st.floats(0, 40), st.floats(0, 0.5))
def test_more_in_common_never_lowers_a_grade(similarity, more, share, rarity, level):
    (less,) = grades([Signs(similarity, share, rarity)], level)
    assert grades([Signs(similarity + more, share + more, rarity + more)], level)[0] >= less


def test_a_word_can_be_rare_in_a_store_of_three():
    few, many = (Keywords.weigh({"kafka": 1, "=a.b": 1}, n, 10 * n).rarities for n in (3, 100))
    assert few == many and few.keys() == {"kafka"}


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        "ok continue",
        "Thanks a lot!",
        "sounds good, go ahead",
        "nope, retry",
        "👍",
        "now fix the failing test",
        "再跑一遍测试",
        "好的继续",
        "嗯，谢谢你",
    ],
)
def test_steering_the_conversation_is_chatter(prompt):
    assert is_chatter(prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        "continue the migration",
        "how does undo work?",
        "ok, next.js",
        "ENOSPC",
        "fix the login test",
        "how do I run the tests?",
        "继续迁移",
        "怎么重试",
    ],
)
def test_a_prompt_with_a_subject_is_not(prompt):
    assert not is_chatter(prompt)


def test_a_borrowed_word_does_not_change_a_texts_language():
    assert is_mostly_cjk("Redis 的连接池有多大") and not is_mostly_cjk("The button says 保存 on it")


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ({"score": 0.3, "sure": True}, True),
        ({"score": 0.9, "sure": False}, False),
        # From a worker of an earlier release.
        ({"score": 0.9}, True),
        ({"score": 0.3}, False),
        ({"score": 0.9, "weak": True}, False),
    ],
)
def test_a_hook_follows_a_worker_of_any_release(said, shown):
    assert _is_sure(Hit.model_construct(**said)) is shown
