"""The hosts' own transcripts are learned, and later sessions are the better for it."""

import json

CHECK = """\
import os
if not os.path.exists("rates.db"):
    raise RuntimeError(f"process {os.getpid()} has no table of rates in {os.getcwd()}")
"""
CURE = "touch rates.db"


def turns(user, shop):
    lines = map(json.loads, user.brain("export", cwd=shop).splitlines())
    return [line for line in lines if line.get("record") == "episode"]


def test_a_later_session_of_either_host_is_given_the_first_ones_cure(host, other_host, user, shop):
    (shop / "check.py").write_text(CHECK)
    first = host.open(shop)
    shell = first.model.shell
    first.say("Run the check.", shell("python3 check.py"), shell("cat cart.py"))
    first.say("Make it pass.", shell(CURE), shell("python3 check.py"))
    first.close()
    (shop / "rates.db").unlink()
    learned = json.loads(user.brain("learn", "sessions", "--json", cwd=shop))
    assert (learned["added"], learned["unreadable"]) == (2, [])

    for later in (host.open(shop), other_host.open(shop)):
        assert CURE not in later.say("Try this.", later.model.shell("python3 -m absent")).told
        told = later.say("Run the check.", later.model.shell("python3 check.py")).told
        assert f'ran "{CURE}"' in told and first.id in told


def test_subagents_compaction_and_resuming_add_each_turn_once(host, user, shop):
    user.call(shop, "remember", content="The user wants terse answers.", area="preference")
    terminal = host.open(shop)
    model = terminal.model
    terminal.say("Tidy the cart <private>for Marlow</private>", *model.edit(shop / "cart.py", "#"))
    terminal.say(
        "no, never edit generated/", *model.subagent("Go", *model.edit(shop / "tax.py", "#"))
    )
    terminal.compact()
    host.resume(terminal).say("Where were we?")
    learned = json.loads(user.brain("learn", "sessions", "--json", cwd=shop))
    assert (learned["added"], learned["suggested"], learned["unreadable"]) == (4, 1, [])
    stored = turns(user, shop)
    assert sorted(turn["files"] for turn in stored) == [[], [], ["cart.py"], ["tax.py"]]
    assert not [words for words in ("Marlow", "terse", "The module") if words in json.dumps(stored)]
    [item] = user.call(shop, "review")["items"]
    assert (item["reason"], item["content"]) == ("suggested", "Never edit generated/")
