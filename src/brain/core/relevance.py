"""How much evidence there is that a hit answers its query. docs/search.md explains the rule.

A score orders hits, and some hit always comes first. This says whether any is worth believing.
Similarities arrive on the model's own scale: 0 for unrelated text, 1 for the same text.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum


class Relevance(IntEnum):
    NONE = 0
    POSSIBLE = 1
    """Enough to fill a briefing that was asked for. A search marks it `weak`."""
    LIKELY = 2
    SURE = 3
    """Enough for a hook to show it unasked."""


_NEEDED = {Relevance.SURE: 0.42, Relevance.LIKELY: 0.38, Relevance.POSSIBLE: 0.15}
_CHANCE = 0.25
"""Unrelated texts come this near now and then, and a small store has no background to show it."""
_BACKGROUND_RANK = 10
_BACKGROUND_SHARE = 0.5
_MOST_BACKGROUND = 0.5
"""Above this the tenth hit is on the subject too, and no longer shows what chance gives."""
_WORDS = 0.075
_WORDS_ALONE = 0.32
"""Without a vector: all of two rare words is sure, and so is a third of a long query."""
_FULL_RARITY = 15
"""About three rare words."""
_MOST_WORDS = 0.8
_SPECIFIC = 10
"""The rarity from which a name picks out a note. "C++" is mentioned in passing by many."""


@dataclass(frozen=True, slots=True)
class Signs:
    """What a passage's own text has in common with the query."""

    similarity: float | None
    """None if either has no vector."""
    share: float = 0.0
    """Of the query's words, weighted by rarity."""
    rarity: float = 0.0
    """The summed IDF of the words that match."""
    identifiers: bool = False
    """Whether the query has identifiers, paths, flags or versions, and all are here whole."""
    words_can_match: bool = True
    """Not across languages, nor in a search by meaning alone."""


def background(similarities: Iterable[float | None]) -> float:
    """How near to the query a memory of this store comes without answering it.

    A store with no tenth hit has the model's own level for unrelated text, which is 0.
    """
    known = sorted((s for s in similarities if s is not None), reverse=True)
    tenth = known[_BACKGROUND_RANK - 1] if len(known) >= _BACKGROUND_RANK else 0.0
    return min(max(tenth, 0.0), _MOST_BACKGROUND)


def grades(hits: Sequence[Signs], background: float = 0.0) -> list[Relevance]:
    """Once one hit is sure, the store knows the subject, and the likely ones are sure too."""
    alone = [max(_by_strength(_strength(hit, background)), _by_wording(hit)) for hit in hits]
    if Relevance.SURE not in alone:
        return alone
    return [Relevance.SURE if grade == Relevance.LIKELY else grade for grade in alone]


def _strength(hit: Signs, background: float) -> float:
    words = min(1.0, hit.rarity / _FULL_RARITY)
    if hit.similarity is None:
        return _WORDS_ALONE * (hit.share + words)
    if hit.similarity < _CHANCE and not hit.share:
        return 0.0
    credit = _WORDS * (words if hit.words_can_match else 1.0)
    return hit.similarity - _BACKGROUND_SHARE * background + credit


def _by_strength(strength: float) -> Relevance:
    return next((grade for grade, least in _NEEDED.items() if strength >= least), Relevance.NONE)


def _by_wording(hit: Signs) -> Relevance:
    """A model may see little in a name or an error code. Having the very words is evidence."""
    if hit.share < _MOST_WORDS:
        return Relevance.NONE
    return Relevance.SURE if hit.identifiers and hit.rarity >= _SPECIFIC else Relevance.LIKELY
