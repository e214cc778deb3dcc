"""Runs an exported model on the CPU, without torch."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from brain.core.vectors import Vector
from brain.models.manifest import Manifest
from brain.models.runtime import Inputs
from brain.models.tokenizing import Encoded, load_encoder

GRAPH = "model.onnx"
_TOKENS_A_STEP = 192
"""Larger batches are no faster on a CPU, and they keep a query waiting."""


class OnnxRuntime:
    def __init__(self, folder: Path, manifest: Manifest, threads: int) -> None:
        os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
        onnxruntime.disable_telemetry_events()
        onnxruntime.set_default_logger_severity(3)
        self._graph, self._manifest, self._threads = folder / GRAPH, manifest, threads
        reranks = manifest.dimension == 1
        self._encoder = load_encoder(folder / "tokenizer.json", manifest.max_tokens, lean=reranks)
        self._parallel = self._session(threads)
        self._inputs = [given.name for given in self._parallel.get_inputs()]

    @cached_property
    def _serial(self) -> Any:
        return self._session(1) if self._threads > 1 else self._parallel

    def _session(self, threads: int) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.enable_mem_pattern = False
        # Threads that spin on after a run take the cores that Postgres needs next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        return onnxruntime.InferenceSession(self._graph, options, ["CPUExecutionProvider"])

    def run(self, inputs: Inputs, prompt: str = "") -> Vector:
        return self._run(self._parallel, inputs, prompt, lambda: None)

    def run_in_bulk(self, inputs: Inputs, prompt: str, pause: Callable[[], object]) -> Vector:
        return self._run(self._serial, inputs, prompt, pause)

    def _run(
        self, session: Any, inputs: Inputs, prompt: str, pause: Callable[[], object]
    ) -> Vector:
        texts: Any = [
            (prompt + given).strip() if isinstance(given, str) else given for given in inputs
        ]
        encoded = self._encoder.encode(texts)
        rows = np.empty((len(inputs), self._manifest.dimension), np.float32)
        for batch in _batches([len(encoding["input_ids"]) for encoding in encoded]):
            pause()
            feed = {name: self._padded(name, [encoded[i] for i in batch]) for name in self._inputs}
            rows[batch] = session.run(None, feed)[0].reshape(len(batch), -1)
        if self._manifest.dimension > 1:
            rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
        return rows

    def _padded(self, name: str, encodings: Sequence[Encoded]) -> Any:
        filler = self._manifest.pad_id if name == "input_ids" else 0
        rows = [encoding[name] for encoding in encodings]
        width = max(map(len, rows))
        return np.array([row + [filler] * (width - len(row)) for row in rows], np.int64)


def _batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Indexes grouped by length, so that little time goes on padding."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > _TOKENS_A_STEP:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
