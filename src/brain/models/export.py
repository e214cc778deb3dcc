"""Exports a sentence-transformers model to ONNX. Runs as a process of its own.

A form is kept only if its output agrees with the original's. Otherwise the next is tried: 8-bit,
float32, and last the model as it is, for torch to run.
"""

import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import get_hf_file_metadata, hf_hub_url, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError

from brain.models import samples, torch_python, tuning
from brain.models.manifest import Manifest, Recipe, Task
from brain.models.onnx_runtime import GRAPH, OnnxRuntime
from brain.models.preparing import building, run_as_child
from brain.models.runtime import Runtime
from brain.models.torch_runtime import TorchRuntime
from brain.schemas.errors import Misconfigured

_MAX_TOKENS = 512
LEAST_AGREEMENT = {True: 0.99, False: 0.9999}
"""With 8-bit weights, and without."""


def export(recipe: Recipe) -> None:
    if not torch_python.has_extra():
        _export_in_another_python(recipe)
        return
    onnxruntime.set_default_logger_severity(4)
    original = load_original(recipe.name, recipe.task)
    manifest = describe(original, recipe.task)
    with building(recipe) as work:
        if recipe.form != "torch":
            try:
                manifest = _to_onnx(original, recipe, manifest, work)
            except Exception as error:  # noqa: BLE001
                print(f"ONNX export failed, so torch will run it: {error}", file=sys.stderr)
        if manifest.runtime == "torch":
            shutil.rmtree(work)
            original.model.save(str(work))
        manifest.write(work)


def _export_in_another_python(recipe: Recipe) -> None:
    _check_exists(recipe.name)  # A slip of the hand should not cost the download of torch.
    recipe.torch_python.ensure()
    command = recipe.torch_python.command("brain.models.export")
    done = subprocess.run(
        command, input=recipe.model_dump_json(), stdout=subprocess.PIPE, text=True
    )
    if done.returncode:
        raise Misconfigured(done.stdout.strip().rpartition("\n")[2] or "torch has crashed")


def _check_exists(name: str) -> None:
    """sentence-transformers also looks for a bare name among its own models."""
    repositories = [name] if "/" in name else [f"sentence-transformers/{name}", name]
    files = list(product(repositories, ("modules.json", "config.json")))
    if Path(name).is_dir() or any(isinstance(try_to_load_from_cache(*f), str) for f in files):
        return
    for file in files:
        try:
            get_hf_file_metadata(hf_hub_url(*file))
        except HfHubHTTPError as error:
            status = error.response.status_code
        else:
            return
    raise Misconfigured(f"there is no such folder, and the hub answers HTTP {status} for it")


def load_original(name: str, task: Task) -> TorchRuntime:
    return TorchRuntime(name, task, "cpu", _MAX_TOKENS, attention="eager")


def describe(original: TorchRuntime, task: Task) -> Manifest:
    model = original.model
    manifest = Manifest(
        runtime="torch", max_tokens=min(model.max_seq_length or _MAX_TOKENS, _MAX_TOKENS)
    )
    if task == "embed":
        prompts = model.prompts
        manifest.query_prompt = prompts.get("query") or ""
        manifest.document_prompt = prompts.get("document") or prompts.get("passage") or ""
        questions = original.run(samples.QUESTIONS, manifest.query_prompt)
        notes = original.run(samples.NOTES, manifest.document_prompt)
        manifest.dimension = notes.shape[1]
        manifest.floor = min(0.95, float((questions @ notes.T).mean()))
    return manifest


def trace(original: TorchRuntime, task: Task, target: Path) -> None:
    import torch

    example = original.model.tokenizer(samples.NOTES[:2], padding=True, return_tensors="pt")
    inputs, output = list(example), "sentence_embedding" if task == "embed" else "scores"

    class Whole(torch.nn.Module):  # type: ignore[misc]
        """The model, pooling included, as a function of plain tensors."""

        def __init__(self) -> None:
            super().__init__()
            self.model = original.model

        def forward(self, *tensors: Any) -> Any:
            return self.model(dict(zip(inputs, tensors, strict=True)))[output]

    torch.onnx.export(
        Whole().eval(),
        tuple(example.values()),
        str(target),
        input_names=inputs,
        output_names=["output"],
        dynamic_axes={name: {0: "batch", 1: "tokens"} for name in inputs}
        | {"output": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )


def _to_onnx(original: TorchRuntime, recipe: Recipe, known: Manifest, work: Path) -> Manifest:
    tokenizer, traced = original.model.tokenizer, work / "traced" / GRAPH
    traced.parent.mkdir()
    trace(original, recipe.task, traced)
    tokenizer.backend_tokenizer.save(str(work / "tokenizer.json"), pretty=False)  # Loads sooner.
    for int8 in [True, False] if recipe.form == "int8" else [False]:
        tuning.write(traced, work / GRAPH, int8)
        changes = {"runtime": "onnx", "int8": int8, "pad_id": tokenizer.pad_token_id}
        manifest = known.model_copy(update=changes)
        ours = OnnxRuntime(work, manifest, 2)
        manifest.agreement = agreement(original, ours, recipe.task, manifest)
        if manifest.agreement >= LEAST_AGREEMENT[int8]:
            shutil.rmtree(traced.parent)
            return manifest
    raise ValueError(f"its output agrees with the original's only to {manifest.agreement:.4f}")


def agreement(original: Runtime, ours: Runtime, task: Task, known: Manifest) -> float:
    """On the samples: the least cosine between their vectors, or how their scores correlate."""
    notes = [*samples.NOTES, samples.LONG_NOTE]
    if task == "rerank":
        pairs = [(question, note) for question in samples.QUESTIONS[:2] for note in notes]
        pairs += [(note, note) for note in samples.NOTES]
        return float(np.corrcoef(original.run(pairs)[:, 0], ours.run(pairs)[:, 0])[0, 1])
    return min(
        float((original.run(texts, prompt) * ours.run(texts, prompt)).sum(axis=1).min())
        for texts, prompt in (
            (samples.QUESTIONS, known.query_prompt),
            (notes, known.document_prompt),
        )
    )


if __name__ == "__main__":
    run_as_child(export)
