"""A prepared model: where it lies in the cache, and what is known about it."""

import errno
import fcntl
import hashlib
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO, Literal

from pydantic import BaseModel

from brain.models import blueprints
from brain.models.blueprints import Blueprint
from brain.models.torch_python import TorchPython
from brain.schemas.errors import BrainError, DiskFull, Misconfigured
from brain.settings import disk, proxies
from brain.settings.model import Settings

_FORMAT = 1
_MANIFEST = "manifest.json"
Task = Literal["embed", "rerank"]


class TableLayout(BaseModel):
    rows: int
    width: int
    type: Literal["float16", "float32"]


class Manifest(BaseModel):
    runtime: Literal["onnx", "torch"]
    int8: bool = False
    agreement: float = 1.0
    """With sentence-transformers' own output on the sample texts; 1 is identical."""
    dimension: int = 1
    floor: float = 0.0
    """The mean cosine between unrelated texts."""
    query_prompt: str = ""
    document_prompt: str = ""
    pad_id: int = 0
    max_tokens: int
    token_table: TableLayout | None = None
    """If the tokens' vectors are kept outside the graph."""

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        return cls.model_validate_json((folder / _MANIFEST).read_bytes())

    def write(self, folder: Path) -> None:
        (folder / _MANIFEST).write_text(self.model_dump_json(indent=2), encoding="utf-8")


class Recipe(BaseModel):
    """One model, prepared one way."""

    name: str
    task: Task
    form: Literal["int8", "float32", "torch"]
    cache: Path
    use_blueprint: bool = True
    """Otherwise a default model is exported like any other, as earlier releases did."""
    cuda: bool = False
    conda_mirror: str | None = None

    @classmethod
    def of(cls, name: str, task: Task, settings: Settings) -> "Recipe":
        on_cpu: Literal["int8", "float32"] = "int8" if settings.int8 else "float32"
        return cls(
            name=name,
            task=task,
            form=on_cpu if settings.device == "cpu" else "torch",
            cache=settings.cache,
            cuda=settings.device.startswith("cuda"),
            conda_mirror=settings.conda_mirror,
        )

    @property
    def blueprint(self) -> Blueprint | None:
        """None for a model that sentence-transformers has to export."""
        found = blueprints.shipped(self.task, self.form) if self.use_blueprint else None
        return found if found and found.name == self.name else None

    @property
    def torch_python(self) -> TorchPython:
        return TorchPython(self.cache, self.cuda, self.conda_mirror)

    @property
    def folder(self) -> Path:
        kind = self.blueprint.digest if self.blueprint else _FORMAT
        digest = hashlib.sha256(f"{kind} {self.name} {self.task}".encode()).hexdigest()[:8]
        stem = re.sub(r"[^\w.-]", "_", Path(self.name).name)[:60]
        return self.cache / "models" / f"{stem}-{self.form}-{digest}"

    @property
    def downloads(self) -> Path:
        return Path(f"{self.folder}.download")

    @property
    def download(self) -> tuple[int, int] | None:
        """The bytes so far and in all, while any process is fetching a default model."""
        with suppress(FileNotFoundError):
            if self.blueprint and self.downloads.exists():
                total = sum(file.size for file in self.blueprint.files.values())
                sizes = (path.stat().st_size for path in self.downloads.rglob("*"))
                return min(sum(sizes), total), total
        return None

    @property
    def needs_torch(self) -> bool:
        """To be exported, or to run."""
        return Manifest.read(self.folder).runtime == "torch" if self._built else not self.blueprint

    @property
    def prepared(self) -> bool:
        return self._built and (not self.needs_torch or self.torch_python.available)

    @property
    def _built(self) -> bool:
        return (self.folder / _MANIFEST).exists()

    def prepare(self, progress: IO[str] | None = None) -> Manifest:
        """Fetch and build it once, in a child process, so that this one stays small."""
        if not self._built:
            if self.name.startswith("/") and not Path(self.name).is_dir():
                raise self._failure("there is no such folder")
            with disk.writing_to(self.cache):
                self.folder.parent.mkdir(parents=True, exist_ok=True)
                with Path(f"{self.folder}.lock").open("a") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX)
                    if not self._built:
                        self._build(lock, progress)
        if self.needs_torch:
            self.torch_python.ensure(progress)
        return Manifest.read(self.folder)

    def _build(self, lock: IO[str], progress: IO[str] | None) -> None:
        module = "brain.models.filling" if self.blueprint else "brain.models.export"
        done = subprocess.run(
            [sys.executable, "-P", "-m", module],
            input=self.model_dump_json(),  # Not as an argument: a mirror may have a password.
            stdout=subprocess.PIPE,
            stderr=progress,
            pass_fds=[lock.fileno()],  # It may outlive this process.
            env=_download_environment(),
            text=True,
            errors="replace",
        )
        if not self._built:
            cause = done.stdout.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
            raise DiskFull(cause) if done.returncode == errno.ENOSPC else self._failure(cause)

    def _failure(self, cause: str) -> BrainError:
        if disk.is_no_space(cause):
            return disk.full(self.cache, f", so {self.name} cannot be fetched")
        setting = "BRAIN_MODEL" if self.task == "embed" else "BRAIN_RERANK_MODEL"
        return Misconfigured(
            f"Cannot load the model {self.name}{proxies.route(hub_address())} ({cause}). "
            f"Check {setting} and the network."
        )


def _download_environment() -> dict[str, str]:
    """Only the hub's plain downloader is known to work through a SOCKS proxy."""
    proxy = proxies.for_address(hub_address())
    plain = {"HF_HUB_DISABLE_XET": "1"} if proxy and proxy.scheme == "socks5h" else {}
    return proxies.environment(hub_address()) | plain


def hub_address() -> str:
    return os.environ.get("HF_ENDPOINT", "https://huggingface.co")
