import subprocess
from pathlib import Path

import pytest

RELEASES = ["b602afa", "9084c5b"]
"""The commit of each release. Today's code is tested against all of them."""


@pytest.fixture(scope="session", params=RELEASES)
def release(request, tmp_path_factory):
    """A release's `src` folder, taken from this repository's history."""
    folder, repository = tmp_path_factory.mktemp(request.param), Path(__file__).parents[2]
    tree = subprocess.run(["git", "archive", request.param], cwd=repository, capture_output=True)
    assert tree.stdout, f"{request.param} is not in this clone. Run `git fetch --unshallow`."
    subprocess.run(["tar", "-x"], input=tree.stdout, cwd=folder, check=True)
    return folder / "src"
