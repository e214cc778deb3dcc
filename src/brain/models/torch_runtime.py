"""Runs a model through sentence-transformers: on a GPU, or when it will not export."""

import math
import threading
from collections.abc import Callable

import numpy as np

from brain.core.vectors import Vector
from brain.models.manifest import Task
from brain.models.runtime import Inputs, Runtime
from brain.models.torch_python import INSTALL_EXTRA
from brain.schemas.errors import Misconfigured
from brain.settings.heap import without_collections


class TorchRuntime:
    def __init__(
        self,
        name: str,
        task: Task,
        device: str,
        max_tokens: int,
        attention: str | None = None,
        *,
        threads: int | None = None,
    ) -> None:
        try:
            with without_collections():
                import torch
                from sentence_transformers import CrossEncoder, SentenceTransformer
        except ModuleNotFoundError as error:
            raise Misconfigured(f"{error}: to run torch here, {INSTALL_EXTRA}.") from error
        if threads:
            torch.set_num_threads(threads)
        # Some models are published in bfloat16, which most processors run many times slower.
        options = {"dtype": torch.float32, "attn_implementation": attention}
        kind = SentenceTransformer if task == "embed" else CrossEncoder
        self.model = kind(name, device=device, model_kwargs=options)
        if max_tokens < (self.model.max_seq_length or 0) < math.inf:  # Static models have no limit.
            self.model.max_seq_length = max_tokens
        self._task, self._device, self._as_logits = task, device, torch.nn.Identity()
        self._busy = threading.Lock()  # Its tokenizer cannot be shared between threads.

    def run(self, inputs: Inputs, prompt: str = "") -> Vector:
        with self._busy:
            if self._task == "embed":
                rows = self.model.encode(list(inputs), prompt=prompt, normalize_embeddings=True)
            else:
                rows = self.model.predict(list(inputs), activation_fn=self._as_logits)
        return np.asarray(rows, np.float32).reshape(len(inputs), -1)

    def run_in_bulk(self, inputs: Inputs, prompt: str, pause: Callable[[], object]) -> Vector:
        return in_steps(self, self._device, inputs, prompt, pause)


def in_steps(
    runtime: Runtime, device: str, inputs: Inputs, prompt: str, pause: Callable[[], object]
) -> Vector:
    step, rows = 4 if device == "cpu" else 64, []
    for start in range(0, len(inputs), step):
        pause()
        rows.append(runtime.run(inputs[start : start + step], prompt))
    return np.concatenate(rows)
