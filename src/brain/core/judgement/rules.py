"""The rule engine: finds the traits of a task, and the words that show each.

`rules.toml` says which words make which trait. Every pattern has a bounded length and a rule
looks a bounded way from each word, so the time is linear in the text.
"""

import re
import string
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from brain.core.judgement.data import table
from brain.core.passages import Span

_GAP = r"[^\n;]{0,80}?"
_NEAR = 60
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


@dataclass(frozen=True)
class Rule:
    trait: str
    words: str
    near: Sequence[str] = ()
    unless_after: Sequence[str] = ()
    unless_with: Sequence[str] = ()


@cache
def _rules() -> list[Rule]:
    return [Rule(**rule) for rule in table("rules")["rules"]]


@cache
def patterns() -> dict[str, dict[str, re.Pattern[str]]]:
    """Each list of words, as one expression for each language."""
    lists = table("risk_words") | table("task_words") | table("evidence_words")
    return {
        name: {language: _compile(listed, language) for language, listed in languages.items()}
        for name, languages in lists.items()
    }


def _compile(listed: str, language: str) -> re.Pattern[str]:
    choices = "|".join(re.split(r" \| |\n", listed.strip())).replace("…", _GAP)
    if language == "en":
        # Not \b, which sees no edge in `NPM_TOKEN` or between `rm` and a Chinese character.
        choices = f"(?<![a-z0-9])(?:{choices})(?!(?<=[a-z0-9])[a-z0-9])"
    return re.compile(choices)


def tidy(text: str) -> str:
    """With plain forms of characters, single spaces and no empty lines."""
    lines = unicodedata.normalize("NFKC", text).replace("’", "'").splitlines()
    return "\n".join(" ".join(line.split()) for line in lines if line.strip())


def find(words: str, text: str) -> list[Span]:
    """Where a tidy text has words of the list with this name."""
    lower = text.translate(_LOWER)
    return sorted(match.span() for p in patterns()[words].values() for match in p.finditer(lower))


def blank(words: str, text: str) -> str:
    """The text with spaces in place of those words."""
    for start, stop in find(words, text):
        text = text[:start] + " " * (stop - start) + text[stop:]
    return text


class Wording:
    """A task as the rules read it."""

    def __init__(self, task: str) -> None:
        self.text = tidy(task)
        self._spans: dict[str, list[Span]] = {}
        self._clauses = [0, *(stop for _, stop in self.spans("clause_end")), len(self.text) + 1]
        self.traits: dict[str, str] = {}
        """Each trait that the task has, with the words that show it."""
        for rule in _rules():
            if rule.trait not in self.traits and (evidence := self._evidence(rule)):
                self.traits[rule.trait] = evidence

    def spans(self, words: str) -> list[Span]:
        if words not in self._spans:
            self._spans[words] = find(words, self.text)
        return self._spans[words]

    @property
    def only_talk(self) -> bool:
        """Whether the task is one clause that asks for words and not for action."""
        talk = self.spans("talk")
        return bool(talk) and talk[0][0] == 0 and self._clauses[1] >= len(self.text)

    def _evidence(self, rule: Rule) -> str | None:
        for span in self.spans(rule.words):
            if self._excused(rule, span):
                continue
            partners = [self._nearest(words, span) for words in rule.near]
            if all(partners):
                shown = sorted({span, *filter(None, partners)})
                return " … ".join(self.text[start:stop].strip() for start, stop in shown)
        return None

    def _excused(self, rule: Rule, span: Span) -> bool:
        start = span[0]
        clause = bisect_right(self._clauses, start)
        opens, closes = self._clauses[clause - 1 : clause + 1]
        opens, closes = max(opens, start - 2 * _NEAR), min(closes, span[1] + _NEAR)
        return (
            any(0 <= start - stop <= 1 for _, stop in self._starting("negation", opens, start))
            or any(self._starting(words, opens, start) for words in rule.unless_after)
            or any(self._starting(words, opens, closes) for words in rule.unless_with)
        )

    def _nearest(self, words: str, span: Span) -> Span | None:
        start, stop = span
        around = self._starting(words, start - _NEAR, stop + _NEAR)
        return min(around, key=lambda other: abs(other[0] - stop), default=None)

    def _starting(self, words: str, low: int, high: int) -> list[Span]:
        spans = self.spans(words)
        return spans[bisect_left(spans, (low, 0)) : bisect_left(spans, (high, 0))]
