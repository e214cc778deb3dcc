"""Runs a model in torch, in a process of its own, since torch may be in another Python."""

import json
import os
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from brain.core.vectors import Vector
from brain.models.manifest import Manifest, Recipe
from brain.models.runtime import Inputs
from brain.models.torch_runtime import TorchRuntime, in_steps
from brain.settings.model import Settings


class TorchProcess:
    """They speak in lines of JSON. The process ends with its input, and is restarted if it dies."""

    def __init__(self, recipe: Recipe, manifest: Manifest, settings: Settings) -> None:
        model = [str(recipe.folder), recipe.task, settings.device, manifest.max_tokens]
        self._command = recipe.torch_python.command("brain.models.torch_process")
        self._command.append(json.dumps([settings.embedding_threads, *model]))
        self._device, self._busy = settings.device, threading.Lock()
        self._start()

    def _start(self) -> None:
        self._child = subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._end = weakref.finalize(self, _end, self._child)

    def run(self, inputs: Inputs, prompt: str = "") -> Vector:
        with self._busy:
            if self._child.poll() is not None:
                self._end()
                self._start()
            assert self._child.stdin and self._child.stdout
            with suppress(BrokenPipeError):  # Its last words say why.
                self._child.stdin.write(json.dumps([inputs, prompt]).encode() + b"\n")
                self._child.stdin.flush()
            reply = json.loads(self._child.stdout.readline() or '"its process has ended"')
        if isinstance(reply, str):
            raise RuntimeError(reply)
        return np.array(reply, np.float32)

    def run_in_bulk(self, inputs: Inputs, prompt: str, pause: Callable[[], object]) -> Vector:
        return in_steps(self, self._device, inputs, prompt, pause)


def _end(child: subprocess.Popen[bytes]) -> None:
    with suppress(BrokenPipeError), child:
        child.kill()


def _serve(threads: int, *model: Any) -> None:
    """A reply is the rows, or the text of an error."""
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # Libraries print.
    runtime = None
    for line in sys.stdin.buffer:
        try:
            runtime = runtime or TorchRuntime(*model, threads=threads)
            reply = runtime.run(*json.loads(line)).tolist()
        except Exception as error:  # noqa: BLE001
            reply = str(error)
        print(json.dumps(reply), file=replies)


if __name__ == "__main__":
    _serve(*json.loads(sys.argv[1]))
