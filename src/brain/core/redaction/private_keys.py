"""Private keys in PEM, OpenSSH, PGP and PuTTY form, also when an end is cut off.

A key is followed line by line from its BEGIN line and back from its END line. Other text between
its lines, such as the heading of a note's next part or the numbers of a listing, stays.
"""

import re
from collections.abc import Iterable, Iterator

from brain.core.redaction.rules import Secret, at_cues, preceded, regex
from brain.core.redaction.values import is_generated, is_jumbled, is_words

_ARMOUR = r"-{{4,5}} ?{} [A-Z0-9 ]{{0,30}}"
_TITLE = r"PRIVATE KEY(?: BLOCK)? ?-{4,5}|Private-Lines: \d{1,3}"
_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,100}"
# The first choice passes over an escaped line break, whose letter is no part of the key.
_PIECE = rf"\\+[nrt]|(?P<header>{_HEADER})|(?P<run>[+/=]{{0,4}}[A-Za-z0-9](?:[A-Za-z0-9+/=]|\\/)*+)"
# What lies between two lines of a key that is quoted, commented out, or a string in code.
_GAP = r"(?:[\s>#\"',+]|\\+[nrt]?)*+"
_LONGEST_KEY_CHARS = 20_000
_LONGEST_INTERRUPTION_CHARS = 500

_Span = tuple[int, int]


def _find(text: str, at: int) -> Iterator[Secret]:
    title = regex(_TITLE).match(text, at)
    if not title:
        return
    if title[0].startswith("Private-Lines"):
        spans = _after(text, title.span())
    elif begin := preceded(text, at, _ARMOUR.format("BEGIN"), 45):
        spans = _after(text, (begin.start(), title.end()))
    elif end := preceded(text, at, _ARMOUR.format("END"), 45):
        spans = _before(text, (end.start(), title.end()))
    else:
        return
    yield from (Secret(*span, "private-key") for span in _joined(text, spans))


def _after(text: str, first_line: _Span) -> list[_Span]:
    start = first_line[1]
    next_line = regex(r"----|Private-Lines").search(text, start, start + _LONGEST_KEY_CHARS)
    stop = next_line.start() if next_line else start + _LONGEST_KEY_CHARS
    body = _body(text, first_line, regex(_PIECE).finditer(text, start, stop))
    if not any(end - begin >= 16 and ":" not in text[begin:end] for begin, end in body):
        return []
    last_line = regex(f"{_ARMOUR.format('END')}(?:{_TITLE})").match(text, stop)
    return [first_line, *body, *([last_line.span()] if last_line else [])]


def _before(text: str, last_line: _Span) -> list[_Span]:
    stop = last_line[0]
    earliest = max(0, stop - _LONGEST_KEY_CHARS)
    start = max(earliest, text.rfind("----", earliest, stop))
    body = _body(text, last_line, reversed(list(regex(_PIECE).finditer(text, start, stop))))
    if not any(end - begin >= 4 for begin, end in body):
        return []
    return sorted([*body, last_line])


def _body(text: str, armour: _Span, pieces: Iterable[re.Match[str]]) -> list[_Span]:
    """The pieces that belong to the key. They come in order of their distance from `armour`."""
    spans = [armour]
    for piece in pieces:
        between = min(spans[-1][1], piece.end()), max(spans[-1][0], piece.start())
        if between[1] - between[0] > _LONGEST_INTERRUPTION_CHARS:
            break
        adjoins = bool(regex(_GAP).fullmatch(text, *between))
        if (piece["header"] and adjoins) or (piece["run"] and _is_key_line(piece["run"], adjoins)):
            spans.append(piece.span())
    return spans[1:]


def _is_key_line(run: str, adjoins: bool) -> bool:
    if adjoins:
        return len(run) >= 32 or not is_words(run)
    return (len(run) >= 40 and is_jumbled(run)) or (run.endswith("=") and is_generated(run))


def _joined(text: str, spans: list[_Span]) -> list[_Span]:
    joined = spans[:1]
    for start, end in spans[1:]:
        if regex(_GAP).fullmatch(text, joined[-1][1], start):
            joined[-1] = joined[-1][0], end
        else:
            joined.append((start, end))
    return joined


RULES = at_cues("private", _find)
