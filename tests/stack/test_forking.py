"""Programs that are forked behave like those that are started afresh."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from brain.supervisor.programs import Program, trim_logs
from tests.harness import eventually

linux = pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere nothing is forked.")
FORKED = ("session", "recall", "watchdog", "cleanup")
PARENT = """
import json, os, sys, threading
from brain.supervisor.forking import Forker

def status(forker, *words):
    with open("log", "a") as log:
        pid = forker.of(words)(log.fileno())
    return pid and os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

sys.path.append(".")
forker = Forker(lambda: __import__("shared"))
found = {"good": status(forker, "--version"), "bad": status(forker, "no-such-command")}
(thread := threading.Timer(600, print)).start()
found["with a thread"] = status(forker, "--version")
thread.cancel()
thread.join()
found["after it"] = status(forker, "--version")
os.utime("shared.py", (1, 1))
found["with new code"] = status(forker, "--version")
found["with broken code"] = status(Forker(lambda: __import__("absent")), "--version")
print(json.dumps(found))
"""


@linux
def test_the_stacks_forks_have_their_own_names_and_logs_and_nothing_else_of_its(brain):
    pids = brain.pids()
    commands = {kind: ["worker", kind] for kind in FORKED} | {"gateway": ["serve", "--socket"]}
    for name, words in commands.items():
        process = psutil.Process(pids[name])
        assert [word for word in process.cmdline() if word] == ["brain", *words]
        held = {Path(file.path).name for file in process.open_files()}
        assert f"{name}.log" in held and not held & {"stack.lock", "supervisor.log"}
        assert "SigBlk:\t0000000000000000" in Path(f"/proc/{process.pid}/status").read_text()


@linux
def test_a_fork_ends_with_its_commands_status_and_is_declined_when_unsafe(tmp_path):
    (tmp_path / "shared.py").touch()
    done = subprocess.run([sys.executable, "-c", PARENT], cwd=tmp_path, capture_output=True)
    declined = dict.fromkeys(("with a thread", "with new code", "with broken code"))
    assert json.loads(done.stdout) == {"good": 0, "bad": 2, "after it": 0, **declined}
    log = (tmp_path / "log").read_text()
    assert log.count("brain, version") == 2 and "No such command" in log


def test_a_program_whose_fork_is_declined_is_started_afresh(tmp_path):
    program = Program("greeter", ["echo", "hello"], {}, fork=lambda _: None)
    assert program.keep_running(tmp_path)
    program._child.wait()
    assert (tmp_path / "greeter.log").read_text() == "hello\n"


def test_a_dead_fork_is_reaped_and_replaced(tmp_path):
    program = Program("idler", [], {}, fork=lambda _: os.posix_spawnp("sleep", ["sleep", "60"], {}))
    assert program.keep_running(tmp_path) and not program.keep_running(tmp_path)
    (first := program.process).kill()
    eventually(lambda: program.keep_running(tmp_path))
    program.process.send_signal(signal.SIGKILL)
    program.process.wait()
    assert not first.is_running()  # Which a zombie would be.


def test_a_start_that_fails_is_tried_again_and_needs_no_log(tmp_path, caplog):
    command, unwritable = tmp_path / "late", tmp_path / "absent"
    program = Program("late", [str(command)], {})
    assert not program.keep_running(unwritable) and "Cannot start late" in caplog.text
    command.write_text("#!/bin/sh\n")
    command.chmod(0o700)
    eventually(lambda: program.keep_running(unwritable))
    assert program._child.wait() == 0


def test_a_long_log_is_cut_even_if_no_copy_can_be_kept(tmp_path):
    for name in ("kept.log", "lost.log"):
        (tmp_path / name).write_bytes(b"x" * 10_000_001)
    (tmp_path / "lost.log.1").mkdir()
    trim_logs(tmp_path)
    sizes = [(tmp_path / name).stat().st_size for name in ("kept.log", "lost.log", "kept.log.1")]
    assert sizes == [0, 0, 10_000_001]
