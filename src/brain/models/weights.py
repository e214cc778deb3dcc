"""Writes a model's published tensors as the files that a shipped graph reads."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 (it teaches numpy bfloat16, in which some models are published)
import numpy as np
from safetensors import safe_open

from brain.models.blueprints import Change, Weight

_ALIGNMENT = 64
_LARGEST = 64
"""Of an 8-bit weight. With 127, sums overflow on processors that lack VNNI."""


def open_tensors(path: Path) -> Any:
    return safe_open(path, framework="numpy")


def changed(tensor: Any, change: Change) -> Any:
    values = tensor.astype("<f4")
    if change == "none":
        return values
    if change == "transposed":
        return values.T
    scales = np.abs(values).max(axis=1) / _LARGEST
    scales[scales == 0] = 1
    return scales if change == "scales" else np.rint(values.T / scales).astype(np.int8)


def write(tensors: Any, weights: Iterable[Weight], target: Path) -> list[tuple[int, int]]:
    """Returns the offset and length of each."""
    places = []
    with target.open("wb") as file:
        for name, change in weights:
            file.write(bytes(-file.tell() % _ALIGNMENT))
            offset = file.tell()
            places.append((offset, file.write(changed(tensors.get_tensor(name), change).tobytes())))
    return places
