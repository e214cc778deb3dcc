"""Runs an exported model on the CPU, without torch."""

import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from brain.core.vectors import Vector
from brain.models import token_table
from brain.models.manifest import Manifest
from brain.models.runtime import Inputs
from brain.models.token_table import TokenTable
from brain.models.tokenizing import Encoded, load_encoder

GRAPH = "model.onnx"
WEIGHTS = f"{GRAPH}.data"


class OnnxRuntime:
    def __init__(self, folder: Path, manifest: Manifest, threads: int) -> None:
        os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
        onnxruntime.disable_telemetry_events()
        onnxruntime.set_default_logger_severity(3)
        self._graph, self._manifest, self._threads = folder / GRAPH, manifest, threads
        reranks = manifest.dimension == 1
        self._encoder = load_encoder(folder / "tokenizer.json", manifest.max_tokens, lean=reranks)
        self._table = manifest.token_table and TokenTable(folder, manifest.token_table)
        self._parallel = self._session(threads)
        self._inputs = [given.name for given in self._parallel.get_inputs()]

    @cached_property
    def _serial(self) -> Any:
        return self._session(1) if self._threads > 1 else self._parallel

    def _session(self, threads: int) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Both would keep for good the 100 MB that one long text needs.
        options.enable_mem_pattern = options.enable_cpu_mem_arena = False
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
        """Each text runs alone, which on a CPU is as fast as a batch.

        In a batch, 8-bit activations share one scale, and a text's vector depends on the others.
        """
        texts: Any = [
            (prompt + given).strip() if isinstance(given, str) else given for given in inputs
        ]
        rows = np.empty((len(inputs), self._manifest.dimension), np.float32)
        for at, encoded in enumerate(self._encoder.encode(texts)):
            pause()
            feed = {name: self._input(name, encoded) for name in self._inputs}
            rows[at] = session.run(None, feed)[0].reshape(-1)
        if self._manifest.dimension > 1:
            rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
        return rows

    def _input(self, name: str, encoded: Encoded) -> Any:
        if self._table and name == token_table.INPUT:
            return self._table.rows(encoded["input_ids"])[np.newaxis]
        return np.array([encoded[name]], np.int64)
