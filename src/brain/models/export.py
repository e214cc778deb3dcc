"""Exports a sentence-transformers model to ONNX. Runs as a process of its own.

A form is kept only if its output agrees with the original's. Otherwise the next is tried: 8-bit,
float32, and last the model as it is, for torch to run.
"""

import logging
import shutil
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch

from brain.models import samples, tuning
from brain.models.manifest import Manifest, Recipe
from brain.models.onnx_runtime import GRAPH, OnnxRuntime
from brain.models.torch_runtime import TorchRuntime

_MAX_TOKENS = 512
_AGREEMENT = {True: 0.99, False: 0.9999}


class _Graph(torch.nn.Module):  # type: ignore[misc]
    """The whole model, pooling included, as a function of plain tensors."""

    def __init__(self, model: Any, inputs: list[str], output: str) -> None:
        super().__init__()
        self.model, self.inputs, self.output = model, inputs, output

    def forward(self, *tensors: Any) -> Any:
        return self.model(dict(zip(self.inputs, tensors, strict=True)))[self.output]


def export(recipe: Recipe) -> None:
    work = recipe.folder.with_name(f"{recipe.folder.name}.partial")
    shutil.rmtree(work, ignore_errors=True)
    original = TorchRuntime(recipe.name, recipe.task, "cpu", _MAX_TOKENS, attention="eager")
    manifest = _describe(original, recipe)
    work.mkdir()
    if recipe.form != "torch":
        try:
            manifest = _to_onnx(original, recipe, manifest, work)
        except Exception as error:  # noqa: BLE001
            print(f"ONNX export failed, so torch will run it: {error}", file=sys.stderr)
    if manifest.runtime == "torch":
        shutil.rmtree(work)
        original.model.save(str(work))
    (work / "manifest.json").write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
    shutil.rmtree(recipe.folder, ignore_errors=True)
    work.rename(recipe.folder)


def _describe(original: TorchRuntime, recipe: Recipe) -> Manifest:
    model = original.model
    manifest = Manifest(
        runtime="torch", max_tokens=min(model.max_seq_length or _MAX_TOKENS, _MAX_TOKENS)
    )
    if recipe.task == "embed":
        prompts = model.prompts
        manifest.query_prompt = prompts.get("query") or ""
        manifest.document_prompt = prompts.get("document") or prompts.get("passage") or ""
        questions = original.run(samples.QUESTIONS, manifest.query_prompt)
        notes = original.run(samples.NOTES, manifest.document_prompt)
        manifest.dimension = notes.shape[1]
        manifest.floor = min(0.95, float((questions @ notes.T).mean()))
    return manifest


def _to_onnx(original: TorchRuntime, recipe: Recipe, known: Manifest, work: Path) -> Manifest:
    tokenizer, traced = original.model.tokenizer, work / "traced" / GRAPH
    traced.parent.mkdir()
    example = tokenizer(samples.NOTES[:2], padding=True, return_tensors="pt")
    inputs = list(example)
    output = "sentence_embedding" if recipe.task == "embed" else "scores"
    torch.onnx.export(
        _Graph(original.model, inputs, output).eval(),
        tuple(example.values()),
        str(traced),
        input_names=inputs,
        output_names=["output"],
        dynamic_axes={name: {0: "batch", 1: "tokens"} for name in inputs}
        | {"output": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )
    tokenizer.backend_tokenizer.save(str(work / "tokenizer.json"), pretty=False)  # Loads sooner.
    for int8 in [True, False] if recipe.form == "int8" else [False]:
        tuning.write(traced, work / GRAPH, int8)
        changes = {"runtime": "onnx", "int8": int8, "pad_id": tokenizer.pad_token_id}
        manifest = known.model_copy(update=changes)
        manifest.agreement = _agreement(original, OnnxRuntime(work, manifest, 2), recipe, manifest)
        if manifest.agreement >= _AGREEMENT[int8]:
            shutil.rmtree(traced.parent)
            return manifest
    raise ValueError(f"its output agrees with the original's only to {manifest.agreement:.4f}")


def _agreement(original: TorchRuntime, ours: OnnxRuntime, recipe: Recipe, known: Manifest) -> float:
    notes = [*samples.NOTES, samples.LONG_NOTE]
    if recipe.task == "rerank":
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
    warnings.simplefilter("ignore")
    onnxruntime.set_default_logger_severity(4)
    logging.disable(logging.WARNING)
    try:
        export(Recipe.model_validate_json(sys.argv[1]))
    except Exception as failure:  # noqa: BLE001
        print(f"\n{type(failure).__name__}: {' '.join(str(failure).split())[:300]}")
        sys.exit(1)
