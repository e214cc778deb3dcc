"""One agent's session, from its start to its end."""

from tests.harness import eventually

HABIT = "The user wants commit subjects under fifty characters."


def test_tools_and_skill_are_offered_and_a_call_is_stored(host, user, shop):
    terminal = host.open(shop)
    save = terminal.model.tool("remember", content="Invoices are numbered per calendar year.")
    turn = terminal.say("Note it.", save)
    assert "mcp__brain" in turn.opening and "\n- brain: " in turn.opening
    stored = user.call(shop, "get", id=terminal.model.parsed(turn.results[0])["id"])
    assert "calendar year" in stored["content"] and stored["author"].startswith(host.name)


def test_the_start_injects_and_a_prompt_recalls(host, user, shop):
    user.call(shop, "remember", content=HABIT, area="preference")
    terminal = host.open(shop)
    assert HABIT in terminal.say("Hello.").opening
    fact = "Refunds go through the ledger service, never straight to the card provider."
    user.call(shop, "remember", content=fact)
    eventually(lambda: not user.call(shop, "memory_stats")["pendingEmbeddings"])
    assert fact not in terminal.say("Rename the logo file.").told
    assert fact in terminal.say("Do refunds go through the ledger service?").told


def test_a_failed_command_recalls_its_lesson(host, user, shop):
    lesson = "ModuleNotFoundError: No module named 'ledgerlib' goes away after make vendor."
    terminal = host.open(shop)
    terminal.say("Hello.")
    user.call(shop, "remember", content=lesson, type="lesson")
    error = "ModuleNotFoundError: No module named 'ledgerlib'"
    assert "make vendor" not in terminal.say("Go on.", terminal.model.shell("echo fine")).told
    failing = terminal.model.shell(f'echo "{error}" >&2; exit 1')
    assert "make vendor" in terminal.say("Go on.", failing).told


def test_a_lease_stops_others_but_not_its_holder_and_ends_with_the_session(host, user, shop):
    user.teammate_leases(shop, "tax.py", reason="new rates")
    terminal = host.open(shop)
    terminal.lease("cart.py")
    terminal.edits("cart.py")
    assert "new rates" in terminal.is_denied("tax.py", "teammate")
    terminal.close()
    eventually(lambda: user.leased(shop) == ["tax.py"], 10)


def test_the_end_of_a_session_also_frees_a_lease_with_a_time_of_its_own(host, user, shop):
    terminal = host.open(shop)
    terminal.lease("cart.py", ttlMs=600_000)
    terminal.close()
    eventually(lambda: not user.leased(shop), 10)


def test_after_compaction_the_agent_is_briefed_again_and_keeps_its_lease(host, user, shop):
    user.teammate_leases(shop, "tax.py")
    terminal = host.open(shop)
    terminal.lease("cart.py")
    user.call(shop, "remember", content=HABIT, area="preference")
    terminal.compact()
    assert HABIT in terminal.say("Hello.").opening
    terminal.edits("cart.py")
    terminal.is_denied("tax.py", "teammate")


def test_after_clear_the_agent_is_briefed_again_and_still_recognised(claude_code, user, shop):
    user.teammate_leases(shop, "tax.py")
    terminal = claude_code.open(shop)
    terminal.say("Hello.")
    user.call(shop, "remember", content=HABIT, area="preference")
    terminal.clear()
    assert HABIT in terminal.say("Hello.").opening
    terminal.lease("cart.py")
    terminal.edits("cart.py")
    terminal.is_denied("tax.py", "teammate")


def test_a_resumed_session_is_briefed_and_recognised(host, user, shop):
    user.teammate_leases(shop, "tax.py")
    first = host.open(shop)
    first.say("Look into the rounding of totals.")
    user.call(shop, "remember", content=HABIT, area="preference")
    terminal = host.resume(first)
    opening = terminal.say("Hello.").opening
    assert "rounding of totals" in opening and HABIT in opening
    terminal.lease("cart.py")
    terminal.edits("cart.py")
    terminal.is_denied("tax.py", "teammate")
