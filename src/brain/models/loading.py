"""Loads a prepared model into this process."""

import ctypes
import logging
from dataclasses import dataclass

from brain.models.manifest import Manifest, Recipe
from brain.models.onnx_runtime import OnnxRuntime
from brain.models.runtime import Runtime
from brain.schemas.errors import Misconfigured
from brain.settings.model import Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Loaded:
    manifest: Manifest
    runtime: Runtime


def load(recipe: Recipe, settings: Settings) -> Loaded:
    try:
        manifest = recipe.prepare()
        runtime = _runtime(recipe, manifest, settings)
        runtime.run(["warm"] if recipe.task == "embed" else [("warm", "up")])
        if recipe.task == "embed":
            runtime.run_in_bulk(["warm"], "", lambda: None)
    except Misconfigured:
        raise
    except Exception as error:
        raise Misconfigured(
            f"Cannot run the model {recipe.name} on {settings.device} ({str(error)[:200]}). "
            f"Check BRAIN_DEVICE, or remove {recipe.folder} to have it fetched again."
        ) from error
    release_memory()
    log.info("Loaded %s: %s", recipe.name, manifest)
    return Loaded(manifest, runtime)


def _runtime(recipe: Recipe, manifest: Manifest, settings: Settings) -> Runtime:
    if manifest.runtime == "onnx":
        return OnnxRuntime(recipe.folder, manifest, settings.embedding_threads)
    import torch

    from brain.models.torch_runtime import TorchRuntime

    torch.set_num_threads(settings.embedding_threads)
    return TorchRuntime(str(recipe.folder), recipe.task, settings.device, manifest.max_tokens)


def release_memory() -> None:
    """glibc keeps what parsing a tokenizer or unloading a model has freed, unless asked."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
