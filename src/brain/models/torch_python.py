"""Finds a Python that has sentence-transformers: ours with the `torch` extra, or one on demand."""

import json
import os
import shlex
import subprocess
import sys
from importlib.metadata import requires
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from filelock import FileLock

import brain
from brain.conda import Packages, without_secrets
from brain.schemas.errors import Misconfigured
from brain.settings import disk

INSTALL_EXTRA = "install brain with its `torch` extra"
_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_ADDED = "added.json"
# Our own packages come after that Python's, so it needs no second copy of brain or its libraries.
_RUN_MODULE = (
    "import json, runpy, sys; sys.path += json.loads(sys.argv.pop(1)); "
    "runpy.run_module(sys.argv.pop(1), run_name='__main__', alter_sys=True)"
)


def has_extra() -> bool:
    return all(find_spec(name) for name in ("sentence_transformers", "torch", "onnx"))


class TorchPython:
    """torch comes from conda-forge, whose build for the CPU does without 3 GB of CUDA.

    The rest of the extra comes from pip, in the versions that brain is tested with.
    """

    def __init__(self, cache: Path, cuda: bool = False, mirror: str | None = None) -> None:
        build = "gpu" if cuda else "cpu"
        self._mirror, self._prefix = mirror, cache / f"torch-{_PYTHON}-{build}"
        self._python = [str(self._prefix / "bin" / "python"), "-I"]
        self._packages = Packages(
            f"torch for the {build.upper()}",
            self._prefix,
            [f"python {_PYTHON}.*", "pip", f"pytorch-{build} >=2.2"],
            needed_bytes=(9000 if cuda else 2500) * disk.MB,
            otherwise=INSTALL_EXTRA + cuda * ". BRAIN_DEVICE=cuda also needs an NVIDIA driver",
            lock=f"{self._prefix.name}.lock",
        )

    @property
    def available(self) -> bool:
        added = self._prefix / _ADDED
        return has_extra() or (added.exists() and json.loads(added.read_bytes()) == _extra())

    def ensure(self, progress: IO[str] | None = None) -> None:
        if self.available:
            return
        news = f"This model or device needs torch. Installing it once, into {self._prefix}"
        print(news, file=progress or sys.stderr, flush=True)
        self._packages.ensure(self._mirror, progress)
        with FileLock(f"{self._prefix}.lock"):
            if not self.available:
                self._add_the_rest()

    def command(self, module: str) -> list[str]:
        """Runs one of brain's modules, once `ensure` has returned."""
        if has_extra():
            return [sys.executable, "-P", "-m", module]
        ours = [str(Path(brain.__file__).parents[1]), *filter(None, sys.path)]
        return [*self._python, "-c", _RUN_MODULE, json.dumps(ours), module]

    def _add_the_rest(self) -> None:
        done = subprocess.run(
            [*self._python, "-m", "pip", "install", "--quiet", "--no-user", *_extra()],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            env=os.environ | {"PIP_REQUIRE_VIRTUALENV": "0", "PIP_NO_CACHE_DIR": "1"},
            umask=0o022,
        )
        if disk.is_no_space(done.stderr):
            raise disk.full(self._prefix)
        if done.returncode:
            cause = without_secrets(done.stderr.strip().rpartition("\n")[2])[:300]
            raise Misconfigured(
                f"pip cannot add {shlex.join(_extra())} to {self._prefix} ({cause}). "
                f"Check the network and pip's settings, or {INSTALL_EXTRA}."
            )
        (self._prefix / _ADDED).write_text(json.dumps(_extra()), encoding="utf-8")


def _extra() -> list[str]:
    """What the extra requires besides torch."""
    listed = (line.partition(";") for line in requires("brainpool") or ())
    wanted = (name.strip() for name, _, marker in listed if 'extra == "torch"' in marker)
    return [name for name in wanted if not name.startswith("torch")]
