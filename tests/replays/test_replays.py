"""What the real Claude Code and Codex sent, played back against today's brain."""

import json

import pytest

from brain.gateway.listing import listing
from tests.harness import eventually
from tests.replays.player import Player
from tests.repositories import new_repository

both_hosts = pytest.mark.parametrize("host", ["claude-code", "codex"])
HABIT = "The user wants commit subjects under fifty characters."
WARNING = "full, and a checkpoint was saved"


@pytest.fixture
def shop(tmp_path):
    return new_repository(tmp_path / "shop")


@pytest.fixture
def teammate(brain, shop):
    return brain.agent(name="teammate", cwd=shop)


@pytest.fixture
def player(brain, host, shop):
    return Player(brain, host, shop)


def holders(teammate):
    return {lease["file"]: lease["lockedBy"] for lease in teammate.call("lock_list")["locks"]}


@both_hosts
def test_two_terminals_are_two_agents(player, teammate):
    opening = player.play("first opens").results
    assert "2026-07-28" in opening["server/discover"]["supportedVersions"]
    assert opening["tools/list"]["tools"] == listing()
    player.play("second opens", "first leases cart.py", "second leases tax.py")
    names = holders(teammate)
    assert names["cart.py"] != names["tax.py"]
    for own, other in (("first edits cart.py", "tax.py"), ("second edits tax.py", "cart.py")):
        allowed, denied = player.play(own, f"{own.split()[0]} edits {other}").denials
        assert allowed is None and f"{other} is leased by {names[other]}" in denied
    player.play("first ends")
    assert holders(teammate) == {"tax.py": names["tax.py"]}


@both_hosts
def test_every_kind_of_edit_keeps_to_leases_in_a_subagent_too(player, teammate):
    teammate.call("lock_acquire", filePath="tax.py", alsoPaths=["book.ipynb"])
    player.play("first opens", "first leases cart.py")
    denials = player.play("first changes tax.py and book.ipynb in every other way").denials
    assert len(denials) > 1 and all("is leased by teammate" in denial for denial in denials)
    teammate.remember(HABIT, area="preference")
    subagent = player.play("a subagent of first's edits cart.py and tax.py")
    assert HABIT in subagent.context
    assert subagent.denials[0] is None and "tax.py is leased by teammate" in subagent.denials[1]


@both_hosts
def test_failures_a_full_context_and_compaction_are_answered(player, teammate):
    assert "brain-context" in player.play("first opens").context
    teammate.remember("No module named 'ledgerlib' goes away after make vendor.", type="lesson")
    assert player.play("a command of first's fails").context.count("make vendor") == 1
    assert WARNING not in player.play("first uses 190,000 tokens of its context").context
    assert WARNING in player.play("first uses most of its context").context
    teammate.remember(HABIT, area="preference")
    compacted = player.play("first compacts").context
    assert HABIT in compacted and WARNING not in compacted


@pytest.mark.parametrize("host", ["claude-code"])
def test_what_only_claude_code_sends(brain, player, teammate):
    player.play("first opens", "first uses a skill")
    skills = json.loads(brain.run("skills", "--json").stdout)["skills"]
    (brain.home / "skills.json").unlink()  # Other tests count in the same home.
    assert {skill["name"]: skill["uses"] for skill in skills}["brain"] == 1

    player.play("first starts a task in the background", "the task ends", "first ends")
    eventually(lambda: "session ended" in teammate.text("get_latest_snapshot"))
    briefing = player.play("second opens").context
    assert "Last request: Watch the build." in briefing and "task-notification" not in briefing

    teammate.call("lock_acquire", filePath="tax.py")
    after_clear = player.play("second clears", "second leases menu.py, and edits it and tax.py")
    assert after_clear.denials[0] is None and "is leased by teammate" in after_clear.denials[1]
