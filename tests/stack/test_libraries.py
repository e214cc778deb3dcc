"""What brain asks of the libraries that it depends on."""

import ast
import os
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions, version
from pathlib import Path

import numpy as np
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from pgvector import HalfVector

from brain.core.vectors import from_postgres, to_postgres

ROOT = Path(__file__).parents[2]
FIRST_IMPORTS = """
import os, sys

class Watch:
    def find_spec(self, name, *_):
        if name == "onnxruntime":
            print(*(os.environ.get(f"{n}_DISABLE_TELEMETRY") for n in ("ORT", "HF_HUB")))
            sys.exit()

sys.meta_path.insert(0, Watch())
import brain.models.onnx_runtime
"""


def imported_packages():
    for folder in ("src", "gateway", "workers", "schemas", "migrations"):
        for path in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import):
                    yield from (alias.name.partition(".")[0] for alias in node.names)
                elif isinstance(node, ast.ImportFrom):
                    yield node.module.partition(".")[0]


def test_everything_that_the_source_imports_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    listed = [*project["dependencies"], *project["optional-dependencies"]["torch"]]
    here = [r for r in map(Requirement, listed) if not r.marker or r.marker.evaluate()]
    declared = {canonicalize_name(r.name): r.specifier for r in here}
    imported = set(imported_packages()) - sys.stdlib_module_names - {"brain"}
    assert {"redis", "pgvector", "mcp_types"} <= imported
    providers = packages_distributions()
    undeclared = {
        package
        for package in imported
        if not declared.keys() & set(map(canonicalize_name, providers[package]))
    }
    assert undeclared == set()
    assert [name for name, wanted in declared.items() if version(name) not in wanted] == []


def test_telemetry_is_off_before_onnx_runtime_is_imported():
    env = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    done = subprocess.run([sys.executable, "-c", FIRST_IMPORTS], env=env, capture_output=True)
    assert done.stdout.split() == [b"1", b"1"], done.stderr


def test_a_matrix_is_read_as_pgvector_reads_its_rows():
    vectors = np.random.default_rng(0).normal(size=(5, 7)).astype(np.float32)
    stored = [to_postgres(vector) for vector in vectors]
    assert from_postgres(stored).tolist() == [HalfVector.from_binary(v).to_list() for v in stored]
    assert np.allclose(from_postgres(stored), vectors, atol=2e-3)
