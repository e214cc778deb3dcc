"""Estimates tokens without a tokenizer, erring high."""

import math
import re

from brain.core.tokens import CJK

_PIECE = re.compile(
    r"(?: (?=[A-Za-z]))?"  # A space before a word costs nothing.
    rf"(?:(?P<opaque>(?=[A-Za-z]*\d|[A-Za-z]*[a-z][A-Z]+[a-z]{{0,2}}[A-Z])[A-Za-z\d]+)"
    rf"|(?P<word>[A-Z]?[a-z]{{1,40}})|(?P<capitals>[A-Z]{{1,40}})|(?P<cjk>[{CJK}])"
    r"|(?P<indent> {2,8})|.)",
    re.DOTALL | re.ASCII,
)
_LONG_RUN = re.compile(r"(?<![A-Za-z\d])[A-Za-z\d]{64,}")


def estimate_tokens(text: str) -> int:
    """Words are cheap. Digits, hashes, punctuation and other scripts are not."""
    rest = _LONG_RUN.sub("", text)
    total = float(len(text) - len(rest))
    for piece in _PIECE.finditer(rest):
        size = len(piece[piece.lastgroup or 0])
        match piece.lastgroup:
            case "opaque":
                total += size
            case "word":
                total += 1 + max(0, size - 4) / 4
            case "capitals":
                total += 0.5 + size / 2
            case "cjk":
                total += 1.5
            case "indent":
                total += 1
            case _:
                total += max(1, len(piece[0].encode()) - 1)
    return math.ceil(total)
