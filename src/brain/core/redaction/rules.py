"""What a rule is, and how rules are run over a text.

A rule is tried only where one of its cues stands, and its patterns are compiled only then. So most
texts cost a few substring searches, and no one call of `re` holds the GIL for long. To keep the
time linear, every repeat that can fail must be bounded, or be unable to run over its own cue.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

MARKER = r"\[REDACTED:[a-z-]{1,30}\]"
# Not \b, which sees no edge beside a Chinese character or after an escape such as \n or %3D.
WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%3D|%20))"
_SPARED = ""
"""The kind of a match that is no secret, and is yielded only so that it is not read again."""


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


Finder = Callable[[str, int], Iterable[Secret]]
"""Is given a text and the position of a cue in it."""
Rule = tuple[str, Finder]
"""A cue in lower case, and what to try there."""


@cache
def regex(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


def at_cues(cues: str, finder: Finder) -> list[Rule]:
    return [(cue, finder) for cue in cues.split()]


def matching(kind: str, cues: str, pattern: str, spares: Callable[[str], bool]) -> list[Rule]:
    """A pattern that starts at a cue. Its last group is the secret, or else the whole match is."""

    def find(text: str, at: int) -> Iterator[Secret]:
        match = regex(pattern).match(text, at)
        if match:
            group = match.lastindex or 0
            yield Secret(*match.span(group), _SPARED if spares(match[group]) else kind)

    return at_cues(cues, find)


def preceded(text: str, at: int, pattern: str, reach: int = 100) -> re.Match[str] | None:
    """A look-behind of any width: the match of `pattern` that ends at `at`."""
    return regex(rf"(?:{pattern})\Z").search(text, max(0, at - reach), at)


def apply(rules: Iterable[Rule], text: str, cues_before: int | None = None) -> list[Secret]:
    """What the rules find, in their order. Secrets may overlap."""
    lowered = text[:cues_before].replace("İ", "I").lower()  # No other letter changes its length.
    found = []
    for cue, finder in [rule for rule in rules if rule[0] in lowered]:
        at = lowered.find(cue)
        while at >= 0:
            secrets = list(finder(text, at))
            found += secrets
            at = lowered.find(cue, max(at + 1, secrets[-1].end if secrets else 0))
    return [secret for secret in found if secret.kind != _SPARED]
