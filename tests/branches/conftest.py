import pytest

from tests.branches.clones import Clone


@pytest.fixture
def repo(tmp_path):
    return Clone.started(tmp_path / "repo")


@pytest.fixture
def author(brain, project, repo):
    """An agent that works in `repo`."""
    return brain.agent(project, "author", cwd=repo.folder)
