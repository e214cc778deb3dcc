"""`files` in `history` and `plan`, through the real command and a real MCP client."""

import shutil

import pytest

from tests.learning.histories import History

FILES = {
    "shop/cart.py": "def add_item(cart, item):\n    cart.total += item.price\n",
    "shop/net/pool.rs": "pub fn acquire(slots: &Slots) {}\n",
    "shop/tax.go": 'func RateFor(region string) { panic("no rate is set for region") }\n',
    "tests/test_cart.py": "def test_total():\n    add_item(cart, item)\n    assert cart.total\n",
}


@pytest.fixture
def shop(tmp_path, project):
    made = History(tmp_path / "shop")
    for path, text in FILES.items():
        (made.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (made.folder / path).write_text(text)
    made.commit(f"Start {project}")
    made.commit("Fix the deadlock under heavy load", "shop/net/pool.rs", "shop/legacy.rs")
    made.git("mv", "shop/net/pool.rs", "shop/net/slots.rs")
    made.git("rm", "shop/legacy.rs")
    made.commit("Tidy up")
    return made


def paths(agent, query, **more):
    return [file["path"] for file in agent.call("history", query=query, **more)["files"]]


def test_code_and_history_both_lead_to_todays_files(brain, shop):
    agent, task = brain.agent(cwd=shop.folder), "The cart total is wrong after add_item"
    assert paths(agent, task) == [] and "files" not in agent.call("plan", task=task)
    assert not list(shop.folder.glob(".git/brain/code-*"))
    assert not brain.run("learn", "git", cwd=shop.folder).returncode

    reply = agent.call("history", query=task)
    assert reply["files"][0]["path"] == "shop/cart.py" and "votes" not in reply
    assert "defines add_item" in reply["files"][0]["why"]
    assert paths(agent, "Checkout crashes\n\npanic: no rate is set for region EU") == [
        "shop/tax.go"
    ]
    assert paths(agent, "deadlock under heavy load") == ["shop/net/slots.rs"]
    assert paths(agent, task, file="tests") == ["tests/test_cart.py"]
    assert "shop/legacy.rs" not in (changed := paths(agent, "")) and "shop/net/slots.rs" in changed
    assert paths(agent, "a recipe for sourdough bread") == []

    plan = agent.call("plan", task="Fix the deadlock under heavy load in acquire")
    assert plan["files"][0]["path"] == "shop/net/slots.rs" and "votes" not in plan
    assert "files" not in agent.call("plan", task="a recipe for sourdough bread")

    (shop.folder / "shop/cart.py").rename(shop.folder / "shop/basket.py")
    shutil.rmtree(shop.folder / ".git/brain")
    assert (found := paths(agent, task))[0] == "shop/basket.py" and "shop/cart.py" not in found

    (shop.folder / ".git/index").write_text("damaged")
    reply = agent.call("history", query="deadlock under heavy load")
    assert reply["degraded"] and "by history alone" in reply["hint"]
    assert [file["path"] for file in reply["files"]] == ["shop/net/slots.rs"]

    assert not brain.run("learn", "git", "--undo", cwd=shop.folder).returncode
    assert not list(shop.folder.glob(".git/brain/code-*"))


def test_without_a_checkout_history_alone_ranks_them(brain, shop, project, agent):
    assert not brain.run("learn", "git", cwd=shop.folder, BRAIN_PROJECT=project).returncode
    reply = agent.call("history", query="deadlock under heavy load")
    assert "shop/net/slots.rs" in [file["path"] for file in reply["files"]] and "votes" not in reply
    assert paths(agent, "a recipe for sourdough bread") == []
