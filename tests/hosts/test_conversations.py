"""Subagents, cold starts, prompts that hosts write, and the context window."""

import json
import time

import psutil
import pytest

from brain.core import recaps
from brain.core.prompts import PROMPT_CHARS, users_words
from brain.hooks import windows
from brain.hooks.transcripts import context_share
from brain.schemas.tool import Caller
from brain.schemas.transfer import EntryLine
from brain.settings.home import Home
from brain.settings.starting import StartingSign
from tests.harness import eventually
from tests.leases.hosts import Host, start_hook
from tests.repositories import new_repository

NOTIFICATION = "<task-notification>\n<result>How are labels printed?</result>\n</task-notification>"


def answer(tokens, model="", **more):
    usage = {"input_tokens": 5, "cache_read_input_tokens": tokens - 5}
    return {"message": {"model": model, "usage": usage}, **more}


def write_lines(path, *entries):
    path.write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    return path


def test_subagents_and_notifications_leave_the_users_conversation_as_it_was(brain, tmp_path):
    host = Host(brain, "claude-code", "one", new_repository(tmp_path / "repository")).greet()
    host.remember("Prefers tabs.", area="preference")
    host.context("SessionStart", source="startup")
    host.remember("Its amounts are in cents.", files="till.py")
    host.remember("Labels are printed by the warehouse daemon.")
    host.until_embedded()

    def edit(path, **who):
        return host.context("PreToolUse", tool_name="Write", tool_input={"file_path": path}, **who)

    assert "in cents" in edit("till.py")
    assert host.context("UserPromptSubmit", prompt="Round the totals.") == ""
    assert host.context("UserPromptSubmit", prompt=NOTIFICATION) == ""
    said = host.hook("SubagentStart", agent_id="a1", agent_type="Explore")
    assert said["hookEventName"] == "SubagentStart" and "Prefers tabs" in said["additionalContext"]
    assert ["in cents" in edit("till.py", agent_id="a1") for _ in "12"] == [True, False]
    assert edit("till.py") == edit("receipt.py", agent_id="a1") == ""
    host.hook("SessionEnd", agent_id="a1")
    host.hook("PreCompact", trigger="auto")
    (saved,) = eventually(lambda: host.call("get_latest_snapshot")["buffer"])
    assert "till.py" in saved["text"] and "receipt.py" in saved["text"]
    assert saved["text"].endswith("Last request: Round the totals.")
    assert "warehouse" in host.context("UserPromptSubmit", prompt="How are labels printed?")

    transcript = str(write_lines(tmp_path / "lines.jsonl", answer(180_000, "claude-sonnet-4-6")))
    for size, warns in ((1_000_000, False), (200_000, True)):
        assert host.hook("Stop", context_window={"context_window_size": size}) == {}
        said = host.context("UserPromptSubmit", prompt="ok", transcript_path=transcript)
        assert ("90% full" in said) is warns


def test_an_end_that_comes_after_the_server_has_gone_is_still_its_agents(brain, project, tmp_path):
    host = Host(brain, "claude-code", "one", tmp_path, BRAIN_PROJECT=project).greet()
    host.call("lock_acquire", filePath="own.py", ttlMs=600_000)
    brain.run("lock", "acquire", "other.py", "--ttl-ms", 600_000, BRAIN_PROJECT=project)
    (server,) = psutil.Process(host.process.pid).children()
    server.terminate()
    eventually(lambda: server.status() == "zombie")
    host.hook("SessionEnd", reason="other")
    left = json.loads(brain.run("call", "lock_list", "{}", BRAIN_PROJECT=project).stdout)
    assert [lease["file"] for lease in left["locks"]] == ["other.py"]


def test_a_start_waits_for_a_stack_that_is_on_its_way_up(brain, project, tmp_path):
    """The shared stack's socket appears in an empty home after a hook would have given up."""
    home = Home(tmp_path / "home")
    env = brain.env | {"BRAIN_HOME": str(home.path), "BRAIN_PROJECT": project}
    env["BRAIN_PATIENCE"] = "2"  # A hook then has 3 s, or 9 s while the stack starts.
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(tmp_path)})
    with start_hook(env) as hook:
        assert hook.communicate(event.encode())[0] == b"" and hook.returncode == 0
    assert not home.state.exists()  # It has started nothing.

    sign = StartingSign(home)
    sign.put_up()
    with start_hook(env) as hook:
        hook.stdin.write(event.encode())
        hook.stdin.close()
        time.sleep(3.5)
        home.gateway_socket.symlink_to(brain.settings.home.gateway_socket)
        sign.take_down()
        assert b"additionalContext" in hook.stdout.read()
    sign.put_up()
    assert not sign.appears_within(60)  # The stack is running.


@pytest.mark.parametrize(
    ("prompt", "words"),
    [
        (NOTIFICATION, None),
        (f"\n{NOTIFICATION}\nRead the output file.", None),
        ("<task-notification>".ljust(PROMPT_CHARS, "x"), None),
        ('<teammate-message teammate_id="b">Done.</teammate-message>', None),
        ("<subagent_notification>{}</subagent_notification>", None),
        ("<system-reminder>A timer.</system-reminder>\n", None),
        (f"<system-reminder>Note.</system-reminder>{NOTIFICATION}", None),
        ("<ide_opened_file>a.py</ide_opened_file>Fix it.", "Fix it."),
        *(
            (own, own)
            for own in (
                "",
                "<task-notification> shows up in my logs. Why?",
                f"Explain this: {NOTIFICATION}",
                "<div>Is this valid?</div>",
                "<ticket>42</ticket>",
            )
        ),
    ],
)
def test_a_hosts_own_prompt_is_not_the_users(prompt, words):
    assert users_words(prompt) == words


def named(model):
    return {"type": "attachment", "attachment": {"type": "model", "identity": {"modelId": model}}}


CODEX = {"last_token_usage": {"total_tokens": 200_000}, "model_context_window": 400_000}


@pytest.mark.parametrize(
    ("lines", "setting", "told", "share"),
    [
        ([answer(180_000, "claude-sonnet-4-5-20250929")], None, None, 0.9),
        ([answer(180_000, "claude-opus-4-20250514")], None, None, 0.9),
        ([answer(180_000, "claude-3-7-sonnet")], None, None, 0.9),
        ([answer(180_000, "claude-opus-4-7")], None, None, 0.18),
        ([answer(180_000, "some-new-model")], None, None, 0.18),
        ([answer(900_000, "claude-opus-5-6")], None, None, 0.9),
        ([answer(180_000, "claude-opus-5-6")], None, 200_000, 0.9),
        ([answer(250_000, "claude-sonnet-4-5")], None, None, 0.25),
        ([answer(250_000)], None, 200_000, 0.25),
        ([named("claude-opus-4-6[1m]"), answer(180_000, "claude-opus-4-6")], None, None, 0.18),
        ([answer(250_000, "claude-opus-5-6")], "250000", 1_000_000, 1),
        ([answer(20_000), answer(190_000, isSidechain=True)], None, None, 0.1),
        ([answer(20_000), {"image": "x" * 900_000}], None, None, 0.1),
        ([answer(190_000), {"subtype": "compact_boundary"}], None, None, 0),
        ([{"payload": {"info": CODEX}}], "100", None, 0.5),
    ],
)
def test_the_share_is_of_the_window_that_the_model_has(tmp_path, lines, setting, told, share):
    settings = {"context_window": setting} if setting else {}
    assert context_share(write_lines(tmp_path / "t", *lines), settings, told) == share


@pytest.mark.parametrize(
    ("payload", "size"),
    [
        ({"context_window": {"context_window_size": 500_000}}, 500_000),
        ({"context_window": {"context_window_size": 500_000}, "agent_id": "a"}, None),
        ({"context_window": {"context_window_size": 0}}, None),
        ({"model": "claude-sonnet-4-5[1m]"}, 1_000_000),
        ({"model": "claude-sonnet-4-5"}, None),
    ],
)
def test_a_window_is_taken_from_the_parents_hooks(payload, size):
    assert windows.told(payload) == size


@pytest.mark.parametrize(
    ("text", "for_others"),
    [
        ("The session ended. Edited: a.py. Last request: x\ny", "The session ended. Edited: a.py."),
        ("The context was 104% full. Last request: Last request: x", "The context was 104% full."),
        ("The context was compacted. Last request: x", "The context was compacted."),
        ("The proxy hung. Last request: GET /", "The proxy hung. Last request: GET /"),
    ],
)
def test_a_stored_request_is_for_its_token_and_the_brains_owner(text, for_others):
    for token, expected in ((None, text), ("ana", text), ("ben", for_others)):
        entry = EntryLine(
            id="b", kind="buffer", text=text, at="2026-01-01", session="s", agent="ana"
        )
        recaps.hide_requests(Caller(project="p", agent="x", session="s", token=token), [entry])
        assert entry.text == expected
