"""Fills a shipped graph with the hub's weights, without torch. Runs as a process of its own."""

import hashlib
import shutil
from pathlib import Path

from huggingface_hub import (
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)

from brain.models import blueprints, token_table, weights
from brain.models.blueprints import TENSORS, TOKENIZER, Blueprint
from brain.models.manifest import Manifest, Recipe
from brain.models.onnx_runtime import GRAPH, WEIGHTS
from brain.models.preparing import building, run_as_child
from brain.schemas.errors import Misconfigured
from brain.settings import disk


def fill(recipe: Recipe) -> None:
    blueprint = recipe.blueprint
    assert blueprint
    files = {name: _in_hub_cache(blueprint, name) for name in blueprint.files}
    missing = sum(blueprint.files[name].size for name, path in files.items() if not path)
    arrived, _ = recipe.download or (0, 0)
    disk.require(recipe.cache, max(0, missing - arrived) + blueprint.filled_size + disk.FULL_BELOW)
    found = {name: files[name] or _download(blueprint, name, recipe.downloads) for name in files}
    with building(recipe) as work:
        graph = blueprints.graph_path(recipe.task, recipe.form)
        assemble(blueprint, graph, found[TENSORS], found[TOKENIZER], work)
    shutil.rmtree(recipe.downloads, ignore_errors=True)


def assemble(blueprint: Blueprint, graph: Path, tensors: Path, tokenizer: Path, work: Path) -> None:
    manifest, published = Manifest.model_validate(blueprint.manifest), weights.open_tensors(tensors)
    assert manifest.token_table
    table = published.get_tensor(blueprint.token_table).astype(manifest.token_table.type)
    (work / token_table.FILE).write_bytes(table.data)
    weights.write(published, blueprint.weights, work / WEIGHTS)
    shutil.copyfile(graph, work / GRAPH)
    shutil.copyfile(tokenizer, work / TOKENIZER)
    manifest.write(work)


def _in_hub_cache(blueprint: Blueprint, name: str) -> Path | None:
    """That cache is read but not added to, so that no second copy stays on disk."""
    cached = try_to_load_from_cache(blueprint.name, name, revision=blueprint.revision)
    whole = isinstance(cached, str) and sha256(Path(cached)) == blueprint.files[name].sha256
    return Path(cached) if whole else None


def _download(blueprint: Blueprint, name: str, folder: Path) -> Path:
    model, revision = blueprint.name, blueprint.revision
    # With no network this fails at once, where the download would go on trying for a minute.
    get_hf_file_metadata(hf_hub_url(model, name, revision=revision))
    path = Path(hf_hub_download(model, name, revision=revision, local_dir=folder))
    if sha256(path) != blueprint.files[name].sha256:
        path.unlink()
        raise Misconfigured(f"the {name} that was downloaded is not the published one")
    return path


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


if __name__ == "__main__":
    run_as_child(fill)
