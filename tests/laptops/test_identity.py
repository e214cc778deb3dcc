"""A Mac's clock steps and changes of name, simulated."""

import json
import os
import shlex
import shutil
import subprocess

import psutil
import pytest

from brain.settings.home import Home
from brain.supervisor.stack import Stack
from brain.supervisor.state import State
from brain.workspace.worktrees import Tree
from tests.harness import BRAIN, eventually
from tests.leases.hosts import Host

RENAMED = """
import os
real = os.uname()
os.uname = lambda: os.uname_result((real[0], "elsewhere.local", *real[2:]))
"""


@pytest.fixture
def step_clock(monkeypatch):
    """On macOS the boot time moves with the clock, and a process's start time stays."""
    boot = psutil.boot_time()
    return lambda seconds: monkeypatch.setattr(psutil, "boot_time", lambda: boot + seconds)


def as_released(brain, folder, **changes):
    state = json.loads(brain.settings.home.state.read_text())
    for entry in (state["supervisor"], *state["processes"]):
        del entry["identity"]
    state["supervisor"] |= changes
    Home(folder).state.write_text(json.dumps(state))
    return State.read(Home(folder))


@pytest.mark.parametrize("seconds", [-3600, 3, 86_400])
def test_a_running_stack_is_found_after_a_clock_step(brain, tmp_path, step_clock, seconds):
    step_clock(seconds)
    assert {entry.name for entry in Stack(brain.settings).processes()} == brain.pids().keys()
    released = as_released(brain, tmp_path)
    found = {entry.name for entry in (released.supervisor, *released.processes) if entry.find()}
    assert found >= {"supervisor", "postgres", "redis", "embedding"}  # Releases forked no others.


def test_a_released_record_does_not_take_a_later_process_for_its_own(brain, tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        age = psutil.Process(stranger.pid).create_time() - psutil.boot_time()
        assert not as_released(brain, tmp_path, pid=stranger.pid, started_s=age).supervisor.find()
    as_released(brain, tmp_path, started_s=-60)
    os.utime(Home(tmp_path).state, (1, 1))  # Another home's supervisor has the id by now.
    assert not State.read(Home(tmp_path)).supervisor.find()


def test_after_a_change_of_name_only_the_holder_may_commit(brain, project, tmp_path):
    folder = tmp_path / "clone"
    subprocess.run(["git", "init", "-q", folder], check=True)
    (folder / "a.py").write_text("a = 1\n")
    subprocess.run(["git", "add", "a.py"], cwd=folder, check=True)
    (tmp_path / "sitecustomize.py").write_text(RENAMED)
    guard = f"PYTHONPATH={shlex.quote(str(tmp_path))}:$PYTHONPATH {shlex.join(BRAIN)} hook git"
    holder, other = (
        Host(brain, "claude-code", f"{project}-{n}", folder, BRAIN_PROJECT=project).greet()
        for n in range(2)
    )
    assert holder.call("lock_acquire", filePath="a.py")["success"]
    eventually(lambda: other.request("hook", command=guard)["status"] == 1)
    eventually(lambda: holder.request("hook", command=guard) == {"status": 0, "out": "", "err": ""})


def test_a_work_tree_keeps_its_id_but_a_copy_on_another_machine_does_not(tmp_path, monkeypatch):
    subprocess.run(["git", "init", "-q", tmp_path / "clone"], check=True)
    tree, real = Tree.at(tmp_path / "clone"), os.uname()
    before = tree.id, tree.clone
    monkeypatch.setattr(os, "uname", lambda: os.uname_result((real[0], "other", *real[2:])))
    assert (tree.id, tree.clone) == before
    shutil.copytree(tree.root.rename(tmp_path / "original"), tree.root)
    assert tree.id != before[0] and tree.clone != before[1]
