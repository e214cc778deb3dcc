"""A user's correction is suggested, and is a memory only when it is accepted."""

import pytest

from brain.core.corrections import lasting_rule


@pytest.mark.parametrize(
    ("prompt", "rule"),
    [
        ("no, never edit generated/", "Never edit generated/"),
        ("we use pnpm, not npm", "We use pnpm, not npm"),
        ("不要直接改 dist/", "不要直接改 dist/"),
        ("Undo it. From now on, run the linter first.", "From now on, run the linter first"),
        ("no, the other file", None),
        ("never mind", None),
        ("never do that again", None),
        ("don't push to main yet", None),
        ("should we always squash?", None),
        ("it always fails on the second run", None),
        ("Add a retry. Don't change the signature.", None),
        ("The linter says: never use eval", None),
        ("why?\n```\n# Never edit this by hand\n```", None),
        ("never log in to [private]", None),
    ],
)
def test_what_is_a_lasting_rule(prompt, rule):
    assert lasting_rule(prompt) == rule


def test_a_rule_is_suggested_once_and_undo_takes_back_what_is_still_open(brain, person):
    session = person.claude().ask("no, never edit generated/").answer("Always run the generator.")
    session.refuse("npm i", "we use pnpm, not npm").ask("Don't ever touch generated/!")
    person.claude(parent=session).ask("Never use tabs.").answer("Understood.")
    person.codex().ask("不要直接改 dist/").ask("always sign commits")
    agent = brain.agent(cwd=person.shop)
    agent.remember("Always sign commits.", area="preference")
    assert person.learn()["suggested"] == 3

    def queue():
        return {item["content"]: item for item in agent.call("review")["items"]}

    items = queue()
    assert {item["reason"] for item in items.values()} == {"suggested"}
    generated, pnpm = items["Never edit generated/"], items["We use pnpm, not npm"]
    assert person.turns()[0]["id"] in generated["evidence"]
    assert generated["id"] not in agent.found("generated")
    agent.call("review", id=generated["id"], action="accept")
    agent.call("review", id=pnpm["id"], action="retire")
    person.learn("--undo")
    assert not queue() and agent.found("generated")[0] == generated["id"]
    session.ask("No. We use pnpm instead of npm.")
    assert person.learn()["suggested"] == 1
    assert [*queue()] == ["不要直接改 dist/"]
