"""The vector of each token, which is most of a multilingual model. It stays on disk."""

import os
import weakref
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from brain.core.vectors import Vector
from brain.models.manifest import TableLayout

FILE = "tokens.data"
INPUT = "token_vectors"
"""The graph's input for a text's rows."""


class TokenTable:
    """Rows are read, not mapped: a mapping would keep the neighbours of every row in memory."""

    def __init__(self, folder: Path, layout: TableLayout) -> None:
        self._type = np.dtype(layout.type)
        self._row_bytes = layout.width * self._type.itemsize
        self._file = os.open(folder / FILE, os.O_RDONLY)
        weakref.finalize(self, os.close, self._file)
        if os.fstat(self._file).st_size != layout.rows * self._row_bytes:
            raise ValueError(f"{FILE} is incomplete")

    def rows(self, ids: Sequence[int]) -> Vector:
        size = self._row_bytes
        found = b"".join(os.pread(self._file, size, token * size) for token in ids)
        return np.frombuffer(found, self._type).reshape(len(ids), -1).astype(np.float32)
