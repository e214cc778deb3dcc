import asyncio

import pytest

from brain.workers.embedding.vector_cache import VectorCache


def computing(log, text):
    async def compute():
        log.append(text)
        await asyncio.sleep(0.01)
        return text.upper()

    return text.encode(), compute


async def test_callers_at_once_share_one_computation_even_if_the_first_gives_up():
    cache, log = VectorCache(2), []
    first, *others = [asyncio.create_task(cache.get(*computing(log, "a"))) for _ in range(3)]
    await asyncio.sleep(0)
    first.cancel()
    assert await asyncio.gather(*others) == ["A", "A"]
    assert log == ["a"]


async def test_the_vector_unused_for_longest_goes_first():
    cache, log = VectorCache(2), []
    for text in "abacab":
        assert await cache.get(*computing(log, text)) == text.upper()
    assert log == ["a", "b", "c", "b"]


async def test_a_failure_is_not_kept():
    async def fail():
        raise MemoryError

    cache = VectorCache(2)
    with pytest.raises(MemoryError):
        await cache.get(b"a", fail)
    assert await cache.get(*computing([], "a")) == "A"
