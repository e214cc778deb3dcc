"""Finds what a text forbids or warns of."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from brain.core.judgement.contrast import named
from brain.core.judgement.gist import Gist
from brain.core.judgement.rules import blank, find, tidy

Kind = Literal["forbids_next", "instead_of", "forbids_last", "only", "harms", "mishap"]
RULES: tuple[Kind, ...] = ("forbids_last", "forbids_next", "instead_of", "only")
REPORTS: tuple[Kind, ...] = ("harms", "mishap")

_SENTENCE_END = re.compile(r"(?<=[!?;。])|(?<=\.) ")
_CLAUSE_END = re.compile(r"[,:(]| [-–] |—| (?:because|since|until|unless|but|so|as) |因为|否则")
_LIST_ITEM = re.compile(r"(?:[-*+•]|\d{1,3}[.)、]) ?(?:\[.\] )?")
_LISTED = re.compile(
    r", (?=(?:\S+, ){0,5}\S+,? or )|, or |、|,? (?:and that includes|including) |,?包括"
)
_OR = re.compile(r" n?or |或者?")
_MARKUP = re.compile(r"\*\*|^[#> ]+")
_HEADING_WORDS = 2
_MOST = 6
"""Rules in a sentence, and things listed in a rule."""


@dataclass(frozen=True)
class Objection:
    kind: Kind
    work: Gist
    """What is objected to."""
    sentence: str
    condition: Gist | None = None
    """For "only": what makes the work allowed."""


def sentences(text: str) -> list[str]:
    return [sentence for line in tidy(text).splitlines() for sentence in _sentences(line)]


def objections(text: str, kinds: tuple[Kind, ...]) -> Iterator[Objection]:
    previous, under_ban = "", False
    for line in tidy(text).splitlines():
        if not _LIST_ITEM.match(line):
            under_ban = _heads_bans(line)
        elif under_ban:
            item = " ".join(_sentences(line))
            yield Objection("forbids_next", Gist(_CLAUSE_END.split(item)[0]), item)
        for sentence in _sentences(line):
            yield from _in_sentence(blank("all_clear", sentence), previous, kinds)
            previous = sentence


def _sentences(line: str) -> list[str]:
    item = _LIST_ITEM.match(line := _MARKUP.sub("", line))
    parts = _SENTENCE_END.split(line[item.end() :] if item else line)
    return [part.strip() for part in parts if part.strip()]


def _heads_bans(line: str) -> bool:
    """Whether it is a heading such as "Never do these:"."""
    title = _MARKUP.sub("", line).rstrip(": ").removesuffix("s")
    forbids = find("forbids_next", title) or find("forbids_last", title)
    return bool(forbids) and len(Gist(blank("forbids_next", title)).keys) <= _HEADING_WORDS


def _in_sentence(sentence: str, previous: str, kinds: tuple[Kind, ...]) -> Iterator[Objection]:
    label, colon, rest = _LISTED.sub(" or ", sentence).partition(": ")
    # Either side of "Topic: rule" can start with a word that forbids.
    for text, context in ((label, previous), (rest, label)) if colon else ((label, previous),):
        text, taken = text.rstrip(".!;。 "), 0
        marks = sorted((a, -b, kind) for kind in kinds for a, b in find(kind, text))
        for start, minus_stop, kind in marks[:_MOST]:  # Of two at one place, the longer counts.
            if start >= taken:
                taken = -minus_stop
                before, after = text[:start], text[taken:]
                following = rest if text.startswith(label) and not after.strip() else ""
                yield from _read(kind, before, after or following, context, sentence)


def _read(kind: Kind, before: str, after: str, context: str, sentence: str) -> Iterator[Objection]:
    subject, rest = _CLAUSE_END.split(before)[-1], _CLAUSE_END.split(after)[0]
    if kind == "only":
        condition = Gist(rest)
        beyond = [w.text for w in condition.words if w.key not in condition.object]
        yield Objection(kind, Gist(f"{subject}, {' '.join(beyond)}"), sentence, condition)
        return
    if kind in REPORTS:
        works = [blank("time", before)]
    elif kind == "forbids_last":
        # "X must not be disabled" has its action after the words that forbid.
        passive = Gist(rest).action or rest.strip().endswith("ed")
        works = [f"{rest}, {subject}" if passive or not Gist(subject).keys else subject]
    else:
        listed = [part for part in _OR.split(rest, _MOST) if Gist(part).nouns] or [rest]
        works = [f"{blank('time', part)}, {_circumstances(before, kind)}" for part in listed]
    for work in works:
        # "Never do that" and "it broke the build" speak of something said earlier.
        choices = (work, f"{work} {subject}", f"{work} {before}", f"{work} {context}")
        whole = next((gist for gist in map(Gist, choices) if gist.nouns), None)
        yield Objection(kind, whole or Gist(work), sentence)


def _circumstances(before: str, kind: Kind) -> str:
    """The place or day that a rule opens with: "In production, never…"."""
    opening = Gist(before if kind == "forbids_next" else "")
    keys = named("settings", opening.keys) | named("days", opening.keys)
    return " ".join(w.text for w in opening.words if w.key in keys) if not opening.action else ""
