"""`brain learn sessions`: what is read, when, and how often."""

import json
import shutil

from brain.learning.transcripts.records import MOST_LINE_BYTES
from tests.harness import eventually
from tests.repositories import git, new_repository


def requests(person):
    return [turn["text"].partition("\n")[0] for turn in person.turns()]


def test_turns_of_both_hosts_are_learned_once_and_grow(person):
    sessions = [person.claude(), person.codex()]
    for session in sessions:
        session.ask("Why are totals a cent too high?").run("make report").edit("src/tax.py")
        session.answer("Each line was rounded.").ask("Now the invoices").edit("invoice.py")
    person.claude(parent=sessions[0]).ask("Survey the callers").answer("There are two callers.")
    aide = person.codex(parent=sessions[1]).ask("a copy of its parent's turn")
    aide.line("event_msg", {"type": "task_complete", "last_agent_message": "Each line was"})
    aide.ask("encrypted").edit("aide.py")
    assert person.learn()["added"] == 6
    first = person.turns()[0]
    assert first["text"].splitlines() == [
        "Why are totals a cent too high?",
        "Answer: Each line was rounded.",
        "Ran: make report",
    ]
    assert (first["files"], first["session"]) == (["src/tax.py"], sessions[0].id)

    fork = person.claude()
    fork.write(sessions[0].path.read_bytes().replace(sessions[0].id.encode(), fork.id.encode()))
    fork.line("user", "This session is being continued", isCompactSummary=True).ask("Forked")
    sessions[1].answer("Invoices are done.").ask("And receipts")
    shutil.move(sessions[1].path.parents[3], person.home / ".codex/archived_sessions")
    learned = person.learn()
    assert (learned["added"], learned["updated"], learned["unreadable"]) == (2, 1, [])
    assert "No new turns" in person.run("learn", "sessions").stdout
    assert person.turns()[0] == first
    found = json.loads(person.run("call", "history", '{"query": "totals rounded"}').stdout)
    assert "a cent too high" in found["events"][0]["text"]

    assert person.learn("--undo")["removed"] == 8
    assert person.learn()["added"] == 8


def test_transcripts_are_read_without_block_types_or_turn_contexts(person):
    session = person.codex().item("UserMessage", content=[{"text": "Round the totals"}])
    session.item("AgentMessage", content=[{"type": "output_text", "text": "They are rounded."}])
    aide = person.codex(parent=session).run("make report")
    person.claude().line("user", [{"text": "Why?"}]).line("assistant", [{"text": "Tax."}])
    assert person.learn()["unreadable"] == []
    aide.answer("The report is right.")
    assert person.learn()["added"] == 0
    assert [turn["text"] for turn in person.turns()] == [
        "Round the totals\nAnswer: They are rounded.",
        "Answer: The report is right.\nRan: make report",
        "Why?\nAnswer: Tax.",
    ]


def test_only_this_projects_sessions_are_read(person):
    shop, work = person.shop, person.shop.parent
    head = git(shop, "rev-parse", "HEAD").stdout.strip()
    for name in ("side", "deleted", "removed"):
        git(shop, "worktree", "add", work / name)
    shutil.rmtree(work / "deleted")
    git(shop, "worktree", "remove", work / "removed")
    (shop / "api").mkdir()
    (work / "link").symlink_to(shop)
    ours = [shop / "api", work / "link", work / "side", work / "deleted", work / "removed"]
    for folder in [*ours, shop / ".claude/worktrees/gone"]:
        person.claude(folder).ask(f"in {folder.name}").edit("a.py")
    person.codex(work / "removed", commit=head).ask("proves it").edit("a.py")
    others = [new_repository(work / name) for name in ("shop-2", "shop-api", "shop/vendor/lib")]
    for folder in [*others, work, work / "never-known"]:
        person.claude(folder).ask("FOREIGN").answer("FOREIGN")
        person.codex(folder, commit="1" * 40).ask("FOREIGN").answer("FOREIGN")
    for session in (person.claude(), person.codex()):
        session.ask("strays").edit("a.py").run("cd ../shop-2 && make FOREIGN")
        session.run("git -C ../shop-2 tag FOREIGN").edit("../shop-2/FOREIGN.py").answer("FOREIGN")
        session.folder = others[0]
        session.ask("FOREIGN").run("make FOREIGN").answer("FOREIGN")
        session.folder = shop
        session.ask("back").edit("a.py")
    assert person.learn()["added"] == 11
    turns = person.turns()
    assert "FOREIGN" not in json.dumps(turns)
    assert [turn["files"] for turn in turns] == [["api/a.py"], *[["a.py"]] * 10]


def test_what_cannot_be_read_is_named_and_the_rest_is_learned(person):
    session = person.claude().write(b"\xef\xbb\xbf").line("user", "an older version")
    session.line("user", "<local-command-stdout>no prompt</local-command-stdout>")
    session.write({"type": "hologram", "message": 3}).write(b"\n\x00\xff garbage\n[1]\n")
    session.line("user", 7).line("assistant", [{"type": "text", "text": {}}])
    session.line("user", "no time", timestamp=None).write(b"[" * 100_000 + b"\n")
    session.line("user", "x" * MOST_LINE_BYTES).ask("bad BYTE \ud800\0")
    text = session.path.read_bytes().replace(b"BYTE", b"\xff").replace(b"\n", b"\r\n")
    session.path.write_bytes(text)
    whole = session.ask("cut short").path.read_bytes()
    session.path.write_bytes(whole[:-40])
    (broken := session.path.with_name("broken.jsonl")).symlink_to("nowhere")

    learned = person.learn()
    places = [one["place"].removeprefix(f"{session.path}:") for one in learned["unreadable"]]
    assert places == ["5", "6", "7", "8", "9", "10", "11", "15", str(broken)]
    session.path.write_bytes(whole)
    assert person.learn()["unreadableCount"] == 1
    assert requests(person) == ["an older version", "bad \ufffd \ufffd\ufffd", "cut short"]

    session.path.write_bytes(b"")
    session.ask("written anew")
    assert person.learn()["added"] == 1


def test_an_older_codex_is_read_from_its_calls(person):
    session = person.codex().line("event_msg", {"type": "user_message", "message": "Build it"})
    patched = "Success. Updated the following files:\nA n.py\n"
    calls = [
        ("shell_command", "Exit code: 2\nWall time: 0 seconds\nOutput:\nerror: no n.py here\n"),
        ("apply_patch", json.dumps({"output": patched, "metadata": {"exit_code": 0}})),
        ("shell", json.dumps({"output": "", "metadata": {"exit_code": 0}})),
    ]
    for name, output in calls:
        call = {"type": "function_call", "name": name, "arguments": '{"command": "make"}'}
        session.line("response_item", call | {"call_id": name})
        result = {"type": "function_call_output", "call_id": name, "output": output}
        session.line("response_item", result)
    session.line("event_msg", {"type": "agent_message", "message": "Built."})
    person.learn()
    [turn] = person.turns()
    assert turn["text"].startswith("Build it\nAnswer: Built.")
    assert turn["cures"][0]["files"] == turn["files"] == ["n.py"]


def test_hooks_keep_turns_current_only_once_the_user_has_asked(brain, person):
    session = person.claude().ask("before")
    person.run("learn", "git")
    person.run("learn", "update")
    assert json.loads(person.run("learn", "--json").stdout)["turns"]["count"] == 0
    person.learn()
    session.ask("after").answer("Done.")
    person.hook("claude-code", "Stop")
    agent = brain.agent(cwd=person.shop)
    assert eventually(lambda: "after\\nAnswer: Done." in agent.text("history"), 120)


def test_a_project_outside_git_has_its_subfolders_but_not_their_repositories(person):
    library = new_repository(person.shop.with_name("notes") / "library")
    person.shop = library.parent
    (person.shop / "drafts").mkdir()
    for folder in (person.shop / "drafts", library, person.shop.parent):
        person.claude(folder).ask(f"in {folder.name}").edit("a.md")
    person.learn()
    assert [turn["files"] for turn in person.turns()] == [["drafts/a.md"]]
