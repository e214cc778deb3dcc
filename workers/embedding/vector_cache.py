"""Keeps the latest queries' vectors, and those still being computed."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable


class VectorCache:
    """A plan or an injection runs several searches for one text at once. They share one vector."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._vectors: OrderedDict[bytes, asyncio.Future[str]] = OrderedDict()

    async def get(self, key: bytes, compute: Callable[[], Awaitable[str]]) -> str:
        vector = self._vectors.pop(key, None)
        if vector is None or _failed(vector):
            vector = asyncio.ensure_future(compute())
        self._vectors[key] = vector
        if len(self._vectors) > self._size:
            self._vectors.popitem(last=False)
        # A caller that gives up must not cancel the others.
        return await asyncio.shield(vector)


def _failed(vector: asyncio.Future[str]) -> bool:
    return vector.done() and (vector.cancelled() or vector.exception() is not None)
