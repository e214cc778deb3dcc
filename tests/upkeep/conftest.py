import tempfile
from contextlib import closing

import pytest

from tests.harness import THRIFTY, Brain


@pytest.fixture(scope="module")
def own():
    """A home for one module, with nothing running yet."""
    with (
        tempfile.TemporaryDirectory(prefix="brain-") as folder,
        closing(Brain(folder, **THRIFTY)) as made,
    ):
        yield made
