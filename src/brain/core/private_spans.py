"""What stands between `<private>` and `</private>` is never stored."""

import re
from collections.abc import Iterable, Iterator

LEFT_OUT = "[private]"
_TAG = re.compile(r"<\s{0,3}(/?)\s{0,3}private(?:\s[^<>]{0,200})?>", re.IGNORECASE)
_WORD = re.compile(r"[A-Za-z0-9][\w@./:+-]{3,200}[A-Za-z0-9]", re.ASCII)
_PLAIN = re.compile(r"[A-Za-z][a-z]*(?:-[a-z]+)?")
_SHORTEST_ECHO, _LONGEST_ECHO = 4, 200
_MOST_ECHOES = 500


def without_private(text: str, *, only_closed: bool = False) -> str:
    """A span that is never closed runs to the end, or with `only_closed` is no span."""
    pieces, done = [], 0
    for start, end in _spans(text, only_closed):
        pieces += [text[done:start], LEFT_OUT]
        done = end
    return "".join([*pieces, text[done:]])


def _spans(text: str, only_closed: bool = False) -> Iterator[tuple[int, int]]:
    depth = start = 0
    for tag in _TAG.finditer(text):
        if not tag[1]:
            start, depth = start if depth else tag.start(), depth + 1
        elif depth and not (depth := depth - 1):
            yield start, tag.end()
    if depth and not only_closed:
        yield start, len(text)


def echoes_of(text: str) -> list[str]:
    """What gives its private spans away if it is repeated: each line, and each unusual word."""
    found = []
    for start, end in _spans(text):
        inside = _TAG.sub("\n", text[start:end])
        found += [line.strip().rstrip(".。") for line in inside.splitlines()]
        found += [word for word in _WORD.findall(inside) if not _PLAIN.fullmatch(word)]
    return [echo for echo in found if _SHORTEST_ECHO <= len(echo) <= _LONGEST_ECHO][:_MOST_ECHOES]


class Echoes:
    """An agent repeats what it was told in private without the tags, in commands and answers."""

    def __init__(self) -> None:
        self._known: set[str] = set()

    def add(self, echoes: Iterable[str]) -> None:
        self._known.update(echo.lower() for echo in echoes)

    def removed_from(self, text: str) -> str:
        if not self._known:
            return text
        lowered = text.lower()
        present = sorted((echo for echo in self._known if echo in lowered), key=len, reverse=True)
        if not present:
            return text
        either = "|".join(map(re.escape, present))
        return re.sub(rf"(?i)(?<![a-z])(?:{either})(?![a-z])", LEFT_OUT, text)
