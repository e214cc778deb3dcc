"""Finds the host's process, which is how a hook and a gateway know that they are one agent."""

import fcntl
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from brain.settings.home import Home

_KEPT_S = 86_400
_LAUNCHER = re.compile(
    r"(?:\S*/)?(?:-?(?:ba|z|da|k|fi)?sh(?: -\w+)* -\w*c|uvx?|pipx|env|timeout)\b"
)


def ancestors() -> Iterator[tuple[str, str]]:
    """A name and the command line of each, the nearest first."""
    pid = os.getppid()
    while pid > 1 and (found := _describe(pid)):
        yield name_of(pid), found[1]
        pid = found[0]


def host_process() -> str | None:
    """The nearest ancestor that is more than a shell or a launcher."""
    return next((name for name, command in ancestors() if not _LAUNCHER.match(command)), None)


def name_of(pid: int) -> str:
    """The name that a `brain mcp` has fixed for it, or else one from the machine's name."""
    with suppress(OSError, ValueError):
        if name := _note(pid).read_text(encoding="utf-8"):
            return name
    return _name_now(pid)


def fix_host_process() -> str | None:
    """`host_process`, which hooks will call the same for as long as this process lives.

    A laptop's name changes with its network, so the name is left in a note, and the note is locked.
    """
    if not (name := host_process()):
        return None
    pid = int(name.rpartition(":")[2])
    with suppress(OSError):
        note = _note(pid)
        note.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        note.parent.mkdir(exist_ok=True)
        for other in note.parent.iterdir():
            # For a while after its server has gone, the conversation's last hook may still come.
            with suppress(OSError), other.open("rb") as unheld:
                if other == note or time.time() - other.stat().st_mtime > _KEPT_S:
                    fcntl.flock(unheld, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    other.unlink()
        held = os.open(note, os.O_CREAT | os.O_RDWR, 0o600)
        fcntl.flock(held, fcntl.LOCK_SH)
        if not os.fstat(held).st_size:
            os.pwrite(held, _name_now(pid).encode(errors="replace"), 0)
    return name_of(pid)


@cache
def id_space() -> str:
    """Linux's boot and container: what a process id is unique in. Empty elsewhere."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_bytes().decode().strip()
        return f"{boot}-{Path('/proc/self/ns/pid').stat().st_ino}"
    except OSError:
        return ""


def _name_now(pid: int) -> str:
    return f"{os.uname().nodename[:100]}:{pid}"


def _note(pid: int) -> Path:
    return Home.from_environment(os.environ).path / "processes" / f"{pid}-{id_space()}"


def _describe(pid: int) -> tuple[int, str] | None:
    """Its parent and command line. psutil would be simpler, but hooks cannot afford its import."""
    try:
        if not Path("/proc/self").exists():
            import subprocess

            line = subprocess.check_output(
                ["ps", "-o", "ppid=,command=", "-p", str(pid)], text=True
            )
            parent, _, command = line.strip().partition(" ")
            return int(parent), command.strip()
        status = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        return int(status[1]), os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes()).replace(
            "\0", " "
        )
    except Exception:  # noqa: BLE001 It has just ended, or is hidden from us.
        return None
