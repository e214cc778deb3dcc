"""What the processes that prepare a model have in common."""

import errno
import logging
import os
import shutil
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from brain.models.manifest import Recipe
from brain.schemas.errors import BrainError, DiskFull


@contextmanager
def building(recipe: Recipe) -> Iterator[Path]:
    """An empty folder, which becomes the model's only once it is complete."""
    work = recipe.folder.with_name(f"{recipe.folder.name}.partial")
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir(parents=True)
    try:
        yield work
        for path in filter(Path.is_file, work.rglob("*")):  # Or a power cut could leave one empty.
            with path.open("rb") as file:
                os.fsync(file)
        shutil.rmtree(recipe.folder, ignore_errors=True)
        work.rename(recipe.folder)
    finally:
        shutil.rmtree(work, ignore_errors=True)


def run_as_child(prepare: Callable[[Recipe], None]) -> None:
    """The recipe is the input, and the last line printed is the cause of a failure."""
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    try:
        prepare(Recipe.model_validate_json(sys.stdin.read()))
    except Exception as failure:  # noqa: BLE001
        cause = " ".join(str(failure).split())
        if not isinstance(failure, BrainError):
            cause = f"{type(failure).__name__}: {cause[:300]}"
        with suppress(BrokenPipeError):  # Whoever asked has left.
            os.write(1, f"\n{cause}\n".encode())
        sys.exit(errno.ENOSPC if isinstance(failure, DiskFull) else 1)
