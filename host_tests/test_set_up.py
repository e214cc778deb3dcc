"""What `brain install` and `brain uninstall` do to a host, and how its first turn goes."""

import json

from tests.harness import THRIFTY, running_brain

HABIT = "The user wants commit subjects under fifty characters."


def test_safe_tools_need_no_permission_but_forgetting_does(host, shop):
    terminal = host.open(shop)
    tool = terminal.model.tool
    safe = terminal.say(
        "Go on.",
        tool("remember", content="Invoices are numbered per calendar year."),
        tool("search", query="invoices"),
        tool("lock_acquire", filePath="cart.py"),
        tool("task_update", title="Renumber the invoices"),
    )
    assert safe.asked == []
    saved = terminal.model.parsed(safe.results[0])
    [question] = terminal.say("Go on.", tool("forget", id=saved["id"])).asked
    assert "forget" in question


def test_uninstalling_takes_the_permissions_back(claude_code, user, shop):
    user.brain("uninstall", "claude-code")
    server = {"command": str(user.executable), "args": ["mcp"]}
    terminal = claude_code.open(shop, "--mcp-config", json.dumps({"mcpServers": {"brain": server}}))
    turn = terminal.say("Go on.", terminal.model.tool("search", query="invoices"))
    assert turn.asked == ["mcp__brain__brain_search"]
    assert "brain-context" not in turn.opening


def test_uninstalling_leaves_codexs_other_hooks_trusted(codex, user, shop):
    """Codex records trust by a hook's place in the list, and this one comes after brain's."""
    file = codex.folder / "hooks.json"
    hooks = json.loads(file.read_text())
    own = {"type": "command", "command": "echo The office closes at six."}
    hooks["hooks"]["UserPromptSubmit"].append({"hooks": [own]})
    file.write_text(json.dumps(hooks))
    codex.trust_hooks()
    codex.stop_daemon()
    user.brain("uninstall", "codex")
    assert [hook["trustStatus"] for hook in codex.hooks()] == ["trusted"]
    opening = codex.once(shop, "Hello.").opening
    assert "The office closes at six." in opening and "brain-context" not in opening


def test_a_single_prompt_has_the_tools_and_the_briefing(host, user, shop):
    user.call(shop, "remember", content=HABIT, area="preference")
    turn = host.once(shop, "Hello.", lambda model: [model.tool("recall", query="subjects")])
    assert "mcp__brain" in turn.opening and HABIT in turn.opening
    assert HABIT in turn.results[0]


def test_codexs_first_turn_has_the_tools_however_soon_it_comes(codex, shop):
    terminal = codex.open(shop, wait=False)
    turn = terminal.say("Hello.", terminal.model.tool("lock_acquire", filePath="cart.py"))
    assert "mcp__brain" in turn.opening
    assert terminal.model.parsed(turn.results[0])["success"]


def test_the_first_session_after_a_cold_start_is_briefed(new_user, host_name, tmp_path):
    with running_brain(**THRIFTY) as stack:
        user = new_user("user", BRAIN_HOME=str(stack.home), **THRIFTY)
        shop, host = user.repository(tmp_path / "shop"), user.installed(host_name)
        user.call(shop, "remember", content=HABIT, area="preference")
        user.brain("down")
        assert host.once(shop, "Hello.").opening.count(HABIT) == 1
