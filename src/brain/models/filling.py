"""Fills a shipped graph with the hub's weights, without torch. Runs as a process of its own."""

import hashlib
import shutil
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from brain.models import blueprints, token_table, weights
from brain.models.blueprints import TENSORS, TOKENIZER, Blueprint
from brain.models.manifest import Manifest, Recipe
from brain.models.onnx_runtime import GRAPH, WEIGHTS
from brain.models.preparing import building, run_as_child
from brain.schemas.errors import Misconfigured


def fill(recipe: Recipe) -> None:
    blueprint = recipe.blueprint
    assert blueprint
    files = {name: _fetch(blueprint, name, recipe.downloads) for name in blueprint.files}
    with building(recipe) as work:
        graph = blueprints.graph_path(recipe.task, recipe.form)
        assemble(blueprint, graph, files[TENSORS], files[TOKENIZER], work)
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


def _fetch(blueprint: Blueprint, name: str, downloads: Path) -> Path:
    """The hub's own cache is read but not added to, so that no second copy stays on disk."""
    wanted = blueprint.files[name].sha256
    cached = try_to_load_from_cache(blueprint.name, name, revision=blueprint.revision)
    if isinstance(cached, str) and sha256(Path(cached)) == wanted:
        return Path(cached)
    path = Path(
        hf_hub_download(blueprint.name, name, revision=blueprint.revision, local_dir=downloads)
    )
    if sha256(path) != wanted:
        path.unlink()
        raise Misconfigured(f"the {name} that was downloaded is not the published one")
    return path


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


if __name__ == "__main__":
    run_as_child(fill)
