"""Reads several texts as the lines of one, such as the items of a list."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate


class Joined:
    def __init__(self, pieces: Sequence[str]) -> None:
        self.text = "\n".join(pieces)
        self.starts = [0, *accumulate(len(piece) + 1 for piece in pieces)]
        """Where each piece starts in `text`, and then where one more would."""

    def index_at(self, position: int) -> int:
        return bisect_right(self.starts, position) - 1

    def split(self, start: int, end: int) -> Iterator[tuple[int, int, int]]:
        """For each piece that a span of `text` covers: its index, and the span within it."""
        for index in range(self.index_at(start), self.index_at(end - 1) + 1):
            first, last = self.starts[index], self.starts[index + 1] - 1
            if max(start, first) < min(end, last):
                yield index, max(start, first) - first, min(end, last) - first
