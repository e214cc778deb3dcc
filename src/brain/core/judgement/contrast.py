"""What tells apart two descriptions that read alike.

Embeddings cannot: "enable dark mode" and "disable dark mode" are closer than most paraphrases.
"""

import re
from itertools import pairwise

from brain.core.judgement.data import table
from brain.core.judgement.gist import Gist, family
from brain.core.tokens import CJK, terms

_SHORTEST_ROOT = 3


def opposed(a: Gist, b: Gist) -> bool:
    """Whether one is the reverse of the other, or is done somewhere else."""
    return (
        differ_in("settings", a, b)
        or differ_in("actions", a, b)
        or _particles_differ(a, b)
        or (undoes(a) != undoes(b) and _both_act(a, b))
        or any(negates(x, y) or _reverses(x, y) or _has_antonym(x, y) for x, y in ((a, b), (b, a)))
    )


def differ_in(kind: str, a: Gist, b: Gist) -> bool:
    """Whether they name different members of a row of the vocabulary's contrasts."""
    only_a, only_b = a.keys - b.keys, b.keys - a.keys
    rows = table("vocabulary")["contrasts"][kind]
    return any(only_a.intersection(row) and only_b.intersection(row) for row in rows)


def named(kind: str, keys: frozenset[str]) -> frozenset[str]:
    """Those of the keys that are in such a row."""
    return keys & {key for row in table("vocabulary")["contrasts"][kind] for key in row}


def undoes(gist: Gist) -> bool:
    return family(gist.action) == "undoing"


def negates(a: Gist, b: Gist) -> bool:
    """Whether `a` rules out something that `b` asks for."""
    ruled_out = next((word.key for word in a.words if word.role == "negated"), None)
    return any(word.key == ruled_out and word.role != "negated" for word in b.words) and not any(
        word.key == ruled_out and word.role == "negated" for word in b.words
    )


def other_of_a_kind(a: Gist, b: Gist) -> bool:
    """Whether they name two things of one kind, as "the orders table" and "the users table" do."""

    def kinds(gist: Gist, other: Gist) -> set[str]:
        return {
            noun.key
            for word, noun in pairwise(gist.words)
            if word.phrase == noun.phrase and not word.is_action and word.key not in other.keys
        }

    return bool(kinds(a, b) & kinds(b, a))


def _particles_differ(a: Gist, b: Gist) -> bool:
    """Scale it up and scale it down, opt in and opt out."""
    first, second = (re.findall(rf"[{CJK}]|[a-z]+", gist.text.lower()) for gist in (a, b))
    only_a, only_b = {*first} - {*second}, {*second} - {*first}
    return any(
        only_a.intersection(row) and only_b.intersection(row)
        for row in table("vocabulary")["contrasts"]["particles"]
    ) and (first[0] == second[0] or len(only_a | only_b) == 2)


def _both_act(a: Gist, b: Gist) -> bool:
    """Removing a leak is fixing it, and "clean up old logs" is "old log clean-up"."""
    undoing, other = (a, b) if undoes(a) else (b, a)
    return other.action != "fix" and not any(
        word.key == undoing.action or word.role == "negated" for word in other.words
    )


def _reverses(a: Gist, b: Gist) -> bool:
    """From Redis to Postgres, and from Postgres to Redis."""
    ends = ("target", "means") if a.action == "replace" else ("target",)
    to_a, to_b = a.having(*ends), b.having(*ends)
    swapped = (to_a - to_b) & b.nouns and (to_b - to_a) & a.nouns and a.action == b.action
    return bool(swapped or (a.having("source") - b.having("source")) & (to_b - to_a))


def _has_antonym(a: Gist, b: Gist) -> bool:
    """Subscribe and unsubscribe, encode and decode, include and exclude."""

    def own_stems(gist: Gist, other: Gist) -> set[str]:
        return {stem for w in gist.words if w.key not in other.keys for stem in terms(w.text)}

    theirs = own_stems(b, a)
    return any(
        stem.startswith(mine)
        and len(root := stem.removeprefix(mine)) >= _SHORTEST_ROOT + (not mine)
        and opposite + root in theirs
        for stem in own_stems(a, b)
        for mine, opposite in table("vocabulary")["contrasts"]["prefixes"]
    )
