"""Subagents, the context monitor, and what one session leaves for the next."""

import pytest

HABIT = "The user wants commit subjects under fifty characters."
REQUEST = "Find out why the totals are a cent too high."
WARNING = "full, and a checkpoint was saved"


def test_a_subagent_is_briefed_and_works_under_its_parents_lease(host, user, shop):
    user.teammate_leases(shop, "tax.py")
    terminal = host.open(shop)
    terminal.lease("cart.py")
    user.call(shop, "remember", content=HABIT, area="preference")
    model = terminal.model
    edits = [*model.edit(shop / "cart.py", "# aide"), *model.edit(shop / "tax.py", "# aide")]
    told = terminal.say("Go on.", *model.subagent("Tidy up.", *edits)).told_subagent
    assert HABIT in told
    assert "# aide" in (shop / "cart.py").read_text()
    assert "# aide" not in (shop / "tax.py").read_text() and "tax.py is leased by" in told


@pytest.mark.parametrize(
    ("host_name", "model", "roomy", "nearly_full"),
    [
        ("claude-code", "claude-opus-5-6", 190_000, 850_000),
        ("claude-code", "claude-haiku-4-5", 100_000, 162_000),
        ("codex", "gpt-6.3-astra", 190_000, 220_000),
    ],
)
def test_the_context_warning_goes_by_the_models_window(host, shop, model, roomy, nearly_full):
    terminal = host.open(shop, model=model)
    for used in (roomy, nearly_full):
        terminal.model.input_tokens = used
        terminal.say("Use it.")
        assert (WARNING in terminal.say("Go on.").told) == (used == nearly_full)


def test_a_task_notification_is_not_the_users_request(claude_code, shop):
    terminal = claude_code.open(shop)
    command = "until [ -e finish ]; do sleep 0.1; done"
    terminal.say(REQUEST, terminal.model.use("Bash", command=command, run_in_background=True))
    assert "<task-notification>" in terminal.unprompted((shop / "finish").touch).told
    terminal.close()
    briefing = claude_code.open(shop).say("Hello.").told
    assert f"Last request: {REQUEST}" in briefing
    assert "task-notification" not in briefing


def test_the_last_request_reaches_the_users_next_session(host, other_host, shop):
    terminal = host.open(shop)
    terminal.say(REQUEST)
    terminal.close()
    assert f"Last request: {REQUEST}" in other_host.open(shop).say("Hello.").told


def test_on_a_team_gateway_it_does_not_reach_other_people(host_name, new_user, user, stack, shop):
    tokens = {name: user.token(f"{name}-{host_name}") for name in ("author", "colleague")}
    url, hosts = stack.serve(), {}
    for name, token in tokens.items():
        person = new_user(name, BRAIN_HOME=str(user.home.parent / name / "brain"))
        hosts[name] = person.installed(host_name, "--url", url, "--token", token)
    terminal = hosts["author"].open(shop)
    name = terminal.lease("tax.py")
    colleague = hosts["colleague"].open(shop)
    colleague.is_denied("tax.py", name)
    terminal.say(REQUEST, terminal.model.tool("remember", content=HABIT, area="preference"))
    terminal.close()

    colleague = hosts["colleague"].open(shop)
    tool = colleague.model.tool
    told = colleague.say("Hello.", tool("get_latest_snapshot"), tool("inject")).told
    assert "brain-context" in told and REQUEST not in told
    assert f"Last request: {REQUEST}" in hosts["author"].open(shop).say("Hello.").told
