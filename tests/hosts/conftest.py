import pytest

from tests.hosts.user import User


@pytest.fixture
def user(tmp_path):
    return User(tmp_path.resolve())
