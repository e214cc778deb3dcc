"""The default models, filled from the hub's weights, and a plain install without torch."""

import http.server
import json
import os
import subprocess
import sys
import threading

import pytest

from brain.models import blueprints, filling
from brain.models.loading import load
from brain.models.manifest import Manifest, Recipe
from brain.schemas.errors import Misconfigured
from brain.settings import model

COMPARE = """
import functools, json, pathlib, sys
from huggingface_hub import snapshot_download
from brain.models import export
from brain.models.loading import load
from brain.models.manifest import Recipe
from brain.settings import model

settings, found = model.load(), {}
for task, name in (("embed", settings.model), ("rerank", settings.rerank_model)):
    recipe = Recipe.of(name, task, settings)
    wanted = {"revision": recipe.blueprint.revision, "allow_patterns": ["*.json", "*.safetensors"]}
    original = export.load_original(snapshot_download(name, **wanted), task)
    known, run = export.describe(original, task), functools.cache(original.run)
    original.run = lambda inputs, prompt="", run=run: run(tuple(inputs), prompt)
    for changes in ({}, {"form": "float32", "cache": pathlib.Path(sys.argv[1])}):
        ours = load(recipe.model_copy(update=changes), settings)
        found[f"{task} {changes.get('form', 'int8')}"] = {
            "agreement": export.agreement(original, ours.runtime, task, known),
            "theirs": known.model_dump(),
            "ours": ours.manifest.model_dump(),
        }
print(json.dumps(found))
"""
IMPORT_ALL = """
import importlib, pkgutil, brain
for module in pkgutil.walk_packages(brain.__path__, "brain."):
    importlib.import_module(module.name)
"""
EMBED = """
from brain.models.loading import load
from brain.models.manifest import Recipe
from brain.settings import model

settings = model.load()
print(load(Recipe.of(settings.model, "embed", settings), settings).runtime.run(["退款"]).tolist())
"""


@pytest.fixture
def plain(tmp_path):
    """Runs code with empty caches, in processes that cannot import the `torch` extra."""
    extra = ["torch", "sentence_transformers", "transformers", "onnx", "scipy", "sklearn"]
    (tmp_path / "sitecustomize.py").write_text(
        f"import sys\nsys.modules.update(dict.fromkeys({extra}))"
    )
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    places = {"BRAIN_HOME": "home", "BRAIN_CACHE": "cache", "HF_HOME": "hub"}
    env = os.environ | {name: str(tmp_path / place) for name, place in places.items()}

    def run(code, **more):
        command = [sys.executable, "-P", "-c", code]
        given = env | {"PYTHONPATH": path, **more}
        return subprocess.run(command, env=given, capture_output=True, text=True)

    return run


@pytest.fixture
def wrong_hub():
    """Has one model, and gives the same few bytes for each of its files."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200 if "granite" in self.path else 404)
            for header in {"X-Repo-Commit": "0" * 40, "ETag": "e", "Content-Length": 2}.items():
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"{}")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_they_agree_with_sentence_transformers(unstarted):
    command = [sys.executable, "-P", "-c", COMPARE, unstarted.folder]
    done = subprocess.run(command, env=unstarted.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert len(found) == 4
    for which, one in found.items():
        assert one["agreement"] > (0.995 if "int8" in which else 0.9999), which
        assert one["ours"]["int8"] == ("int8" in which) and one["ours"]["token_table"]
        for key in ("dimension", "floor", "query_prompt", "document_prompt", "max_tokens"):
            assert one["ours"][key] == pytest.approx(one["theirs"][key], abs=1e-4), (which, key)


@pytest.mark.parametrize("form", ["int8", "float32"])
@pytest.mark.parametrize("task", ["embed", "rerank"])
def test_a_graph_is_the_one_that_its_blueprint_describes(task, form):
    graph = blueprints.graph_path(task, form)
    assert filling.sha256(graph) == blueprints.shipped(task, form).graph_sha256
    assert graph.stat().st_size < 300_000


def test_every_module_imports_without_torch(plain):
    done = plain(IMPORT_ALL + "import torch")
    assert done.stderr.endswith("import of torch halted; None in sys.modules\n")
    assert 'File "<string>", line 5' in done.stderr


def test_a_wrong_download_is_refused_and_the_next_is_filled_without_torch(
    plain, wrong_hub, tmp_path, unstarted
):
    refused = plain(EMBED, HF_ENDPOINT=wrong_hub)
    assert "that was downloaded is not the published one" in refused.stderr
    done = plain(EMBED)
    settings = unstarted.settings
    usual = load(Recipe.of(settings.model, "embed", settings), settings)
    assert json.loads(done.stdout) == usual.runtime.run(["退款"]).tolist(), done.stderr
    kept = [path.name for path in tmp_path.rglob("*") if path.stat().st_size > 100_000_000]
    assert kept == ["tokens.data"]  # No copy of the download stays.


def test_torch_is_fetched_only_for_a_model_that_exists(plain, wrong_hub, tmp_path):
    nowhere = {"HF_ENDPOINT": wrong_hub, "BRAIN_CONDA_MIRROR": (tmp_path / "mirror").as_uri()}
    mistyped = plain(EMBED, BRAIN_MODEL="all-MiniLM-L7", **nowhere).stderr
    assert "HTTP 404" in mistyped and "needs torch" not in mistyped
    known = plain(EMBED, BRAIN_MODEL="other/granite", **nowhere).stderr
    assert "Cannot install torch for the CPU from the mirror" in known and "`torch` extra" in known


def test_an_earlier_export_serves_while_the_hub_cannot_be_reached(
    unstarted, wrong_hub, tmp_path, monkeypatch
):
    usual = Recipe.of(unstarted.settings.model, "embed", unstarted.settings)
    usual.prepare()
    settings = model.load(unstarted.env | {"BRAIN_CACHE": str(tmp_path / "cache")})
    recipe = Recipe.of(settings.model, "embed", settings)
    monkeypatch.setenv("HF_ENDPOINT", wrong_hub)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    with pytest.raises(Misconfigured, match="Cannot load the model"):
        load(recipe, settings)
    earlier = recipe.folder.with_name("granite-embedding-97m-multilingual-r2-int8-40527c1d")
    earlier.symlink_to(usual.folder)
    assert load(recipe, settings).manifest == Manifest.read(earlier)
