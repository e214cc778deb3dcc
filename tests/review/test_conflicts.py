"""Which decisions are taken to contradict each other."""

import random
from datetime import UTC, datetime

import pytest

from brain.core.memory import Memory, decision_text
from brain.core.review.pairs import sign_of
from brain.core.review.wording import plainly
from tests.review.conftest import queue, reasons, settle
from tests.review.test_queue import suggested

AT_ODDS = [
    (
        "queue-backend: Use Postgres for the job queue",
        "workers: Background jobs go through RabbitMQ",
    ),
    ("Indentation: tabs", "Code style: spaces"),
    ("Gateway: Payment calls time out after 30 s", "Resilience: Payment calls time out after 60 s"),
    ("Merging: Always squash commits on merge", "History: Never squash commits on merge"),
    ("Validation: Forms are validated with Zod", "Input checking: Use Yup to validate forms"),
    ("备份: 数据库备份保留 7 天", "保留策略: 数据库备份保留三十天"),
    ("发布审批: 上线前必须人工审批", "流水线: 上线前不需要人工审批"),
]
HEALTHY = [
    "Database: Use Postgres as the main database",
    "Cache: Use Redis for caching",
    "Events: Domain events are published to Kafka",
    "Job queue: Background jobs go through RabbitMQ",
    "Job retries: Failed background jobs are retried 5 times",
    "Access tokens: Access tokens expire after 15 minutes",
    "Refresh tokens: Refresh tokens expire after 30 days",
    "Staging deploys: Staging is deployed automatically",
    "Production deploys: Production is deployed manually",
    "Code review: Always get a review before merging",
    "Self-merge: Never merge without a review",
    "Main history: Never rebase main",
    "Feature branches: Always rebase feature branches",
    "Backend language: The backend is written in Go",
    "Frontend language: The frontend is written in TypeScript",
    "订单超时: 订单 30 分钟未支付则取消",
    "验证码: 验证码 5 分钟后过期",
]


def saved(agent, decision):
    topic, content = decision.split(": ")
    return agent.call("save_decision", topic=topic, content=content)


def test_decisions_saved_back_to_back_are_related_and_queued_once(agent):
    expected = set()
    for older, newer in AT_ODDS:
        old, new = saved(agent, older)["memoryId"], saved(agent, newer)
        assert [related["id"] for related in new["related"]][:1] == [old], newer
        expected.add((new["memoryId"], old, "conflict"))
    items = queue(agent)
    assert sorted((i["id"], i["other"], i["reason"]) for i in items) == sorted(expected)
    for item in items:
        settle(agent, item["id"], "confirm")
    agent.until_embedded()
    assert not queue(agent) and agent.call("list")["total"] == 2 * len(AT_ODDS)


def test_decisions_are_related_while_the_model_is_away(brain, agent):
    with brain.paused("embedding"):
        old, new = (saved(agent, decision) for decision in AT_ODDS[0])
        assert [related["id"] for related in new["related"]] == [old["memoryId"]]
        assert reasons(agent) == [(new["memoryId"], "conflict")]


def test_a_healthy_store_has_an_empty_queue(agent):
    for decision in HEALTHY:
        saved(agent, decision)
    agent.until_embedded()
    assert queue(agent) == []


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        (
            "Tenancy: Each tenant gets its own database",
            "Data isolation: All tenants share one database",
        ),
        (
            "images: Images are resized at upload time",
            "thumbnails: Images are resized on demand when requested",
        ),
    ],
)
def test_a_doubtful_case_is_related_but_not_queued(agent, older, newer):
    old, new = saved(agent, older)["memoryId"], saved(agent, newer)
    assert [related["id"] for related in new["related"]] == [old] and not queue(agent)


def test_an_accepted_suggestion_is_compared_with_what_is_known(brain, agent, project):
    known = agent.remember("The user prefers tabs for indentation.")
    (late,) = suggested(brain, project, "The user prefers spaces for indentation.")
    agent.until_embedded()
    assert reasons(agent) == [(late, "suggested")]
    settle(agent, late, "accept")
    assert [(i["id"], i["other"]) for i in queue(agent)] == [(late, known)]


@pytest.mark.parametrize(
    ("said", "plain"),
    [
        ("Keep twelve copies, because disks fail", "Keep 12 copies,"),
        ("保留二十五天", "保留 25 天"),
        ("Wait 60 s, not 30 s", "Wait 60 s"),
        ("Force-pushing is forbidden", "never Force-pushing"),
        ("Tracing is off by default", "Tracing disabled by default"),
    ],
)
def test_a_claim_is_said_in_one_way(said, plain):
    assert plainly(said).strip() == plain


def test_any_two_texts_get_one_answer_in_either_order():
    chance = random.Random(1)
    words = " ".join([*HEALTHY, *(one for pair in AT_ODDS for one in pair)]).split()
    words += ["(", "\\", "1e9", "1.2.3 days", "十十十天", "9" * 400 + " s", ";", "not", "\n", "²"]

    def memory(chosen):
        topic = chance.choice([None, *words[:9]])
        text = decision_text(topic, " ".join(chosen)) if topic else " ".join(chosen)
        said = {"project": "p", "author": "a", "session": "s", "created_at": datetime.now(UTC)}
        return Memory(type="conclusion", content=text, topic=topic, **said)

    for _ in range(1500):
        shared = chance.choices(words, k=chance.randint(0, 5))
        a, b = (memory(shared + chance.choices(words, k=chance.randint(1, 3))) for _ in range(2))
        close = chance.choice([None, 0.5, 0.9])
        assert bool(sign_of(a, b, close)) == bool(sign_of(b, a, close)), (a.content, b.content)
