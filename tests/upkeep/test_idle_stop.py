"""An unused stack stops itself, and wakes for whoever calls next."""

import json
import time
from contextlib import closing

import psutil
import pytest

from brain.supervisor.stack import Stack
from tests.harness import ToolError, eventually
from tests.team.http import Visitor

IDLE_S = 5


def until_asleep(brain):
    stack = Stack(brain.settings)
    eventually(lambda: stack.asleep() and not (brain.home / "stack.json").exists(), 90)


def hook(brain, event, **more):
    given = {"hook_event_name": event, "session_id": "one", "cwd": str(brain.folder), **more}
    done = brain.run("hook", "claude-code", stdin=json.dumps(given), BRAIN_PROJECT="p")
    assert not done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def quiet(own):
    """An agent that stays connected. Only `up` is given the setting, so each waking has kept it."""
    own.run("up", BRAIN_IDLE_STOP_MINUTES=str(IDLE_S / 60))
    return own.agent("p", "quiet")


def test_a_lease_keeps_it_up_and_a_quiet_agent_loses_nothing_to_its_sleep(own, quiet):
    lease = quiet.call("lock_acquire", filePath="held.py")
    stored = quiet.remember("We deploy on Fridays.")
    passing = quiet.remember("The kettle is on.", area="session")
    task = quiet.call("task_update", title="Audit", claim=True)["taskId"]
    before = own.pids()
    time.sleep(IDLE_S + 2)
    assert own.pids() == before and not Stack(own.settings).asleep()

    quiet.call("lock_release", filePath="held.py", note="Mind the retries.")
    until_asleep(own)
    eventually(lambda: not any(map(psutil.pid_exists, before.values())))
    assert quiet.found("which weekday do releases go out?", "semantic_recall")[0] == stored
    again = quiet.call("lock_acquire", filePath="held.py")
    assert again["token"] > lease["token"] and "Mind the retries." in json.dumps(again)
    assert "notices" not in again
    quiet.call("lock_release", filePath="held.py")
    assert quiet.call("get", id=passing)["success"]
    (claimed,) = quiet.call("task_status", taskId=task)["tasks"]
    assert (claimed["status"], claimed["owner"]) == ("in_progress", "quiet")


def test_a_write_that_meets_the_stop_is_stored_and_a_gateway_wakes_it(own, quiet):
    with closing((visitor := Visitor(own.serve(), **{"X-Brain-Project": "p"})).http):
        eventually(Stack(own.settings).asleep, 90, 0.005)
        assert visitor.api("attend", {"since": 0}).status_code in (200, 503)
        assert Stack(own.settings).asleep()
        stored = visitor.call("remember", content="Sent as the stack was stopping.")["id"]
    assert quiet.found("stopping", "recall") == [stored]
    own.stop_servers()


def test_a_sessions_start_wakes_it_and_after_down_nothing_does(own, quiet):
    quiet.remember("The port is 8443.")
    until_asleep(own)
    # On a busy machine the start may run out of time, and then the next prompt injects.
    shown = hook(own, "SessionStart")
    eventually(lambda: "8443" in (shown or hook(own, "UserPromptSubmit", prompt="Go on.")), 90)

    until_asleep(own)
    note = own.home / "asleep.json"
    note.write_text(json.dumps(json.loads(note.read_text()) | {"version": "99.0.0"}))
    assert "of brain 99.0.0" in own.run("list", check=False).stderr
    assert "is down" in own.run("down").stdout
    with pytest.raises(ToolError, match="brain up"):
        quiet.call("list")
    assert not Stack(own.settings).processes() and not [*own.home.glob("asleep*")]
