"""Cuts long text into passages for indexing, and into excerpts for showing."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from brain.core.memory import Memory
from brain.core.tokens import CJK, stored_literals, terms

# Sizes are in Latin characters; a CJK character says, and costs, about three times as much.
_WHOLE = 600
_WIDE = 900
_NARROW = 240
_CJK = re.compile(f"[{CJK}]")
_SENTENCE_END = re.compile(r"(?:[.!?]\s|[。！？；\n])\s*")
_ELLIPSIS = "…"

Span = tuple[int, int]


@dataclass(frozen=True)
class Passage:
    start: int
    stop: int
    length: int
    counts: Counter[str]


def passages(memory: Memory) -> list[Passage]:
    """A memory's passages with their terms. The first also carries its labels."""
    return list(each_passage(memory))


def each_passage(memory: Memory) -> Iterator[Passage]:
    """The same, one at a time: the terms of a long note take about 100 MB."""
    labels = memory.labels
    for start, stop in spans(memory.content):
        text = memory.content[start:stop]
        words = terms(text)
        counts = Counter([*words, *terms(labels), *stored_literals(f"{text} {labels}")])
        yield Passage(start, stop, len(words), counts)
        labels = ""


def spans(text: str) -> list[Span]:
    """Long text is covered twice: widely for its gist, and narrowly for single facts.

    Amid a few hundred characters on other things, a sentence is lost to the model.
    """
    if _size(text) <= _WHOLE:
        return [(0, len(text))]
    return list(dict.fromkeys([*cover(text, _WIDE), *cover(text, _NARROW)]))


def opening(text: str) -> str:
    """As much of a text as one vector can stand for."""
    return text[: cover(text[: 2 * _WIDE], _WIDE)[0][1]]


def cover(text: str, limit: int) -> list[Span]:
    """Runs of whole sentences, one after another."""
    found, start, size = [], 0, 0
    for begin, end in _sentences(text, limit):
        more = _size(text[begin:end])
        if size + more > limit:
            found.append((start, begin))
            start, size = begin, 0
        size += more
    return [*found, (start, len(text))]


def _size(text: str) -> int:
    return len(text) if text.isascii() else len(text) + 2 * len(_CJK.findall(text))


def _sentences(text: str, limit: int) -> Iterator[Span]:
    """Sentences, with any over the limit broken at a space if it has one."""
    start = 0
    for end in [*(mark.end() for mark in _SENTENCE_END.finditer(text)), len(text)]:
        while start < end:
            stop = min(end, start + limit)
            while (size := _size(text[start:stop])) > limit:
                stop -= max(1, (size - limit) // 3)
            if stop < end and (space := text.rfind(" ", start + 1, stop)) > 0:
                stop = space + 1
            yield start, stop
            start = stop


def excerpt(text: str, limit: int, span: Span | None = None, wanted: Collection[str] = ()) -> str:
    """At most `limit` characters, with an ellipsis where text is left out.

    It starts with `span`, or with the part of it that has the most of the `wanted` terms.
    """
    if len(text) <= limit:
        return text
    start, stop = span or (0, len(text))
    room = max(1, limit - 2 * len(_ELLIPSIS))
    if stop - start > room and wanted:
        start += _best_start(text[start:stop], room, wanted)
    start = max(0, min(start, len(text) - room))
    stop = min(len(text), start + room)
    return _ELLIPSIS * (start > 0) + text[start:stop].strip() + _ELLIPSIS * (stop < len(text))


def _best_start(text: str, room: int, wanted: Collection[str]) -> int:
    pieces = [(a, b, set(terms(text[a:b]))) for a, b in _sentences(text, max(3, room // 2))]

    def matched(start: int) -> int:
        shown = set().union(*(has for a, b, has in pieces if start <= a and b <= start + room))
        return len(shown.intersection(wanted))

    return max((start for start, _, _ in pieces), key=matched)


def shares(needs: Sequence[int], total: int) -> list[int]:
    """Divides `total` so that small needs are met and large ones share the rest equally."""
    granted = [0] * len(needs)
    for served, index in enumerate(sorted(range(len(needs)), key=needs.__getitem__)):
        granted[index] = min(needs[index], max(0, total) // (len(needs) - served))
        total -= granted[index]
    return granted
