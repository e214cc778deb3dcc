"""Installs packages from conda-forge into a folder of the cache that all homes share."""

import asyncio
import fcntl
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

from brain.schemas.errors import Misconfigured
from brain.settings import disk, proxies, tunnels

if TYPE_CHECKING:
    from rattler import RepoDataRecord

_CHANNEL = "conda-forge"
_COMPLETE = "complete"


@dataclass(frozen=True)
class Packages:
    title: str
    """What messages call them."""
    prefix: Path
    """A folder directly in the cache."""
    specs: Sequence[str]
    needed_bytes: int
    """On the disk, with what is unpacked on the way."""
    otherwise: str
    """How to do without them, such as "set X", for a failure's message."""
    lock: str = "conda.lock"

    @property
    def installed(self) -> bool:
        return (self.prefix / _COMPLETE).exists()

    def ensure(self, mirror: str | None = None, progress: IO[str] | None = None) -> None:
        """Once, however many processes ask at the same time."""
        if self.installed:
            return
        from filelock import FileLock  # Every command asks for `installed`, and this takes 17 ms.

        cache = self.prefix.parent
        try:
            with disk.writing_to(cache):
                cache.mkdir(parents=True, exist_ok=True)
                with FileLock(cache / self.lock):
                    if not self.installed:
                        self._install_in_child(mirror, progress)
        except OSError as error:
            raise Misconfigured(f"Cannot write to {cache}: {error}. Set BRAIN_CACHE.") from error

    def _install_in_child(self, mirror: str | None, progress: IO[str] | None) -> None:
        """py-rattler can crash its process after a failed download."""
        cache, address = self.prefix.parent, channel_address(mirror)
        shutil.rmtree(self.prefix, ignore_errors=True)  # It cannot be built elsewhere and moved.
        environment = proxies.environment(address)
        with _unpacking(cache), tunnels.without_socks(environment) as environment:
            disk.require(cache, max(self.needed_bytes - _downloaded_bytes(cache), disk.FULL_BELOW))
            done = subprocess.run(
                [sys.executable, "-P", "-m", __name__],
                # Not as arguments, which all users can read: the address may hold a password.
                input=json.dumps([str(self.prefix), list(self.specs), _channels(mirror)]),
                stdout=subprocess.PIPE,
                stderr=progress,
                env=environment,
                text=True,
                errors="replace",
                umask=0o022,
            )
            ran_out = disk.shortage(cache)  # Before what is half unpacked is removed.
        if self.installed:
            return
        shutil.rmtree(self.prefix, ignore_errors=True)
        cause = done.stdout.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
        if ran_out or disk.is_no_space(cause):
            raise disk.full(cache, f", and {self.title} need {self.needed_bytes // disk.MB} MB")
        source = f"the mirror {without_secrets(mirror)}" if mirror else _CHANNEL
        advice = "Check" if mirror else "Check the network, name a mirror in"
        raise Misconfigured(
            f"Cannot install {self.title} from {source}{proxies.route(address)} "
            f"({without_secrets(cause)[:400]}). {advice} the setting `conda_mirror` "
            f"(BRAIN_CONDA_MIRROR), or {self.otherwise}."
        )


def channel_address(mirror: str | None) -> str:
    """Where the first request goes."""
    if mirror:
        return _channels(mirror)[0]
    return f"https://conda.anaconda.org/{_CHANNEL}"


def without_secrets(text: str) -> str:
    """Private channels take a login before the host, or a token as `/t/TOKEN/`."""
    return re.sub(r"(?<=://)\S*@|(?<=/)t/[^/\s]+/", "", text)


@contextmanager
def _unpacking(cache: Path) -> Iterator[None]:
    """Each attempt that fails leaves packages half unpacked, in hidden folders of their own."""
    held = os.open(cache, os.O_RDONLY)

    def sweep() -> None:
        with suppress(OSError):  # Another installation is under way, and they may be its own.
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for folder in cache.glob("packages/.*/"):
                shutil.rmtree(folder, ignore_errors=True)

    try:
        sweep()
        fcntl.flock(held, fcntl.LOCK_SH)
        yield
        sweep()
    finally:
        os.close(held)


def _downloaded_bytes(cache: Path) -> int:
    """An earlier attempt may have done part of the work."""
    total = 0
    for name in ("packages", "repodata"):
        with suppress(OSError):  # Another installation is moving its files.
            total += sum(path.lstat().st_size for path in (cache / name).rglob("*"))
    return total


def _channels(mirror: str | None) -> list[str]:
    """A mirror is given as the channel, under any name, or as the folder that holds it."""
    if not mirror:
        return [_CHANNEL]
    root = mirror.strip().rstrip("/")
    return [root] if root.endswith(f"/{_CHANNEL}") else [f"{root}/{_CHANNEL}", root]


async def _solve(cache: Path, specs: list[str], channels: list[str]) -> list["RepoDataRecord"]:
    """In the first of the addresses that is a channel."""
    from rattler import Gateway, VirtualPackage, solve
    from rattler.exceptions import GatewayError

    gateway = Gateway(cache_dir=cache / "repodata")
    try:
        return await solve(
            channels[:1], specs, gateway=gateway, virtual_packages=VirtualPackage.detect()
        )
    except GatewayError as error:
        if len(channels) == 1 or disk.is_no_space(error):
            raise
    return await _solve(cache, specs, channels[1:])


async def _install(prefix: Path, specs: list[str], channels: list[str]) -> None:
    from rattler import install

    records = await _solve(prefix.parent, specs, channels)
    await install(records, prefix, cache_dir=prefix.parent / "packages", execute_link_scripts=False)
    versions = "".join(f"{record.name.normalized} {record.version}\n" for record in records)
    (prefix / _COMPLETE).write_text(versions, encoding="utf-8")


if __name__ == "__main__":
    try:
        folder, *wanted = json.load(sys.stdin)
        asyncio.run(_install(Path(folder), *wanted))
    except Exception as failure:  # noqa: BLE001
        print(f"\n{' '.join(str(failure).split())}", flush=True)
        os._exit(1)
