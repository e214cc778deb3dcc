"""Messages, notices and the task queue, between an agent in each host."""


def test_a_message_arrives_once_by_a_result_or_by_a_hook(host, other_host, shop):
    reader, writer = host.open(shop), other_host.open(shop)
    reader_name, writer_name = reader.lease("cart.py"), writer.lease("tax.py")

    def send(text, to=reader_name):
        assert writer.call("message", to=to, text=text)["success"]

    listing = reader.model.tool("lock_list")
    turn = reader.say("Go on.", lambda: send("Hold the release."), listing)
    notices = str(reader.model.parsed(turn.results[0])["notices"])
    assert "Hold the release." in notices and writer_name in notices

    send("The rates have changed.", to="*")
    told = reader.say("Go on.").told
    assert "The rates have changed." in told and writer_name in told

    edit = reader.model.edit(shop / "cart.py", "# rounded")
    assert "Round half up." in reader.say("Go on.", lambda: send("Round half up."), *edit).told
    reader.is_denied("tax.py", writer_name)

    reader.call("lock_list")
    conversation = reader.say("Go on.").opening
    for text in ("Hold the release.", "The rates have changed.", "Round half up."):
        assert conversation.count(text) == 1


def test_a_message_reaches_only_the_terminal_that_it_names(host, user, shop):
    first, second = host.open(shop), host.open(shop)
    first_name = first.lease("cart.py")
    second.call("message", to=first_name, text="Hold the release.")
    assert "Hold the release." not in second.say("Go on.", second.model.tool("lock_list")).told
    assert "Hold the release." in first.say("Go on.").told


def test_an_agent_is_told_that_it_has_lost_a_lease(host, user, shop):
    terminal = host.open(shop)
    terminal.lease("cart.py")
    terminal.edits("cart.py")
    user.call(shop, "lock_force_release", agent="lead", filePath="cart.py")
    told = terminal.say("Go on.").told
    assert "cart.py" in told and "lead" in told
    user.teammate_leases(shop, "cart.py")
    terminal.is_denied("cart.py", "teammate")


def test_both_hosts_take_tasks_in_order_from_one_queue(claude_code, codex, user, shop):
    def add(title, **arguments):
        return user.call(shop, "task_update", title=title, **arguments)["taskId"]

    minor, urgent = add("Reword the menu", priority=0.2), add("Mend the totals", priority=0.9)
    waiting = add("Release the mend", priority=1, dependsOn=[urgent])
    first, second, third = claude_code.open(shop), codex.open(shop), codex.open(shop)
    assert first.call("task_update", claimNext=True)["taskId"] == urgent
    assert second.call("task_update", claimNext=True)["taskId"] == minor
    assert not third.call("task_update", claimNext=True).get("taskId")
    assert not third.call("task_update", taskId=minor, status="completed")["success"]
    assert first.call("task_update", taskId=urgent, status="completed")["success"]
    assert third.call("task_update", claimNext=True)["taskId"] == waiting


def test_an_agent_hears_of_a_lost_task_a_freed_task_and_a_changed_decision(host, user, shop):
    user.call(shop, "save_decision", topic="rounding", content="Round half up.")
    own = user.call(shop, "task_update", title="Reword the menu")["taskId"]
    first = user.call(shop, "task_update", title="Mend the totals")["taskId"]
    then = user.call(shop, "task_update", title="Release the mend", dependsOn=[first])["taskId"]
    terminal = host.open(shop)
    assert "Round half up." in terminal.say("Hello.").told
    assert terminal.call("task_update", taskId=own, claim=True)["success"]
    assert not terminal.call("task_update", taskId=then, claim=True)["success"]

    user.call(shop, "task_update", taskId=own, status="cancelled", override=True)
    user.call(shop, "task_update", taskId=first, status="completed")
    user.call(shop, "save_decision", topic="rounding", content="Round half to even.")
    told = terminal.say("Go on.").told
    assert own in told and then in told and "Round half to even." in told
    assert "brain-context" not in terminal.say("Go on.").told
