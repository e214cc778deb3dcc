import json
import os
import signal
import subprocess
from contextlib import suppress

import pytest

from brain.bus.client import Bus
from brain.gateway.health import examine
from brain.schemas.catalogue import TOOLS
from brain.schemas.errors import DiskFull
from brain.settings import disk
from tests.harness import THRIFTY, Brain, ToolError, eventually


@pytest.fixture
def small(tmp_path):
    """A brain whose folder is a disk of its own."""
    mounting = ["mount", "-t", "tmpfs", "-o", "size=120m", "tmpfs", tmp_path]
    if subprocess.run(mounting, capture_output=True).returncode:
        pytest.skip("this user may not mount a tmpfs")
    brain = Brain(tmp_path, **THRIFTY)
    try:
        yield brain
        brain.close()
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


def fill(folder):
    with suppress(OSError), (folder / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 20))


def answers(agent):
    with suppress(ToolError):
        return agent.call("list")
    return None


def test_a_full_disk_is_named_and_outlived(small):
    full = f"The disk that holds {small.home} is full"
    fill(small.folder)
    assert full in small.run("up", check=False).stderr
    agent = small.agent("p")
    with pytest.raises(ToolError, match=full):
        agent.call("list")
    (small.folder / "filler").unlink()
    eventually(lambda: answers(agent), 60)
    kept, before = agent.remember("Saved while there was room."), small.pids()

    fill(small.folder)
    with pytest.raises(ToolError, match=f"{full}.*Nothing was changed"):
        agent.remember("There is no room for this.")
    assert agent.found("room") == [kept]
    assert full in json.dumps(agent.call("healthcheck")["issues"])
    assert full in small.run("up", check=False).stderr
    assert "is full" in small.run("export", small.folder / "all.jsonl", check=False).stderr
    os.kill(before["postgres"], signal.SIGKILL)
    os.kill(before["session"], signal.SIGKILL)
    assert full in small.run("status", "--json", check=False).stdout

    (small.folder / "filler").unlink()
    eventually(lambda: answers(agent), 60)
    later = agent.remember("Saved once there was room again.")
    assert {item["id"] for item in agent.call("list")["items"]} == {kept, later}
    eventually(lambda: small.pids()["session"] != before["session"])
    assert small.pids()["supervisor"] == before["supervisor"]
    fill(small.folder)
    assert "brain is down" in small.run("down").stdout


async def test_writes_stop_before_the_last_megabytes_and_reads_go_on(brain, monkeypatch):
    monkeypatch.setattr(disk, "free_bytes", lambda _: disk.FULL_BELOW - 1)
    bus = Bus(brain.settings)
    try:
        with pytest.raises(DiskFull, match=str(brain.home)):
            await bus.ask(TOOLS["remember"], TOOLS["remember"].parse({"content": "Refused."}))
        assert "Refused" not in str(await bus.ask(TOOLS["list"], TOOLS["list"].parse({})))
        assert "disk" in {issue.component for issue in (await examine(bus))[0].issues}
    finally:
        await bus.close()


def test_an_export_to_a_full_device_says_so(brain):
    assert "is full" in brain.run("export", "/dev/full", check=False).stderr
