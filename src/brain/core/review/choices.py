"""Whether two claims pick different things for one purpose."""

import re
from itertools import takewhile
from string import ascii_lowercase, digits

from brain.core.judgement.contrast import other_of_a_kind
from brain.core.judgement.gist import Gist, weight
from brain.core.review.claims import Claim, Kind, kinds, listed

_LETTERS = frozenset(ascii_lowercase + digits)
"""They tell topics apart, as in "decision B", but say nothing of the subject."""
_MARKERS = {
    "means": r"\b(?:us(?:e|es|ing)|with|through|via|by|over|from)|用|走|通过",
    "place": r"\b(?:in|on)|在",
    "target": r"\b(?:to|into)|到",
    "form": r"\bas|成|为",
}
"""The words that introduce a pick. "Run with A" and "run on B" can both be true."""


def rivals(a: Claim, b: Claim) -> bool:
    """Whether they pick different members of a kind that rivals.toml lists, for one purpose."""
    return any(_for_one_purpose(a, b, kind) for kind in contested(a, b))


def contested(a: Claim, b: Claim) -> list[Kind]:
    """The kinds of which they pick different members."""
    found = []
    for kind in kinds() if a.chosen and b.chosen else ():
        if a.has(kind) or b.has(kind):
            first, second = _picks(a, kind), _picks(b, kind)
            if first and second and first.keys().isdisjoint(second):
                found.append(kind)
    return found


def is_unqualified(claim: Claim, kind: Kind) -> bool:
    """Whether it makes its pick for no particular purpose, and so perhaps for all."""
    return not _subject(claim, kind, claim.gist.keys)


def agree(a: Claim, b: Claim) -> bool:
    """Whether they pick the same, for one purpose."""
    if not a.chosen or _named(a) != _named(b):
        return False
    if a.subject == b.subject and a.subject.difference(*a.chosen.values()):
        return True
    shared = (kind for kind in kinds() if a.has(kind) and b.has(kind))
    return any(_subject(a, kind, a.keys) == _subject(b, kind, b.keys) for kind in shared)


def fill_one_slot(a: Claim, b: Claim) -> bool:
    """Whether two decisions say the same but for one pick each, which no list need know."""
    if (a.chosen and b.chosen) or _other_facets(a, b) or not a.subject & b.subject - a.names:
        return False
    first, second = _filler(a, b), _filler(b, a)
    if not (first and second):
        return False
    ways = _markers(a, first[0]), _markers(b, second[0])
    named = _is_name(a, first[0]), _is_name(b, second[0])
    if all(ways) and all(named) and "use" in a.keys | b.keys and not (a.chosen or b.chosen):
        return True  # "Use A for jobs" and "jobs run on B".
    if "means" in (markers := ways[0] & ways[1]):
        return True
    # "Run in parallel" and "run in Docker" are of different sorts.
    return bool(markers) and named[0] == named[1] and _only_one_fits(a, b, first[0])


def about_other_things(a: Claim, b: Claim) -> bool:
    """Whether each has a word of its own in topic and text: "access" and "refresh" tokens."""
    return narrows(a, b) and narrows(b, a)


def narrows(claim: Claim, other: Claim) -> bool:
    """Whether both its topic and its text have a word that the other lacks, and that is no name."""
    return bool(claim.topic_keys & claim.subject - other.keys - claim.names)


def of_other_parts(a: Claim, b: Claim) -> bool:
    """Whether their topics are two of a kind, as "billing service" and "search service" are."""
    return other_of_a_kind(Gist(a.topic or ""), Gist(b.topic or ""))


def of_other_kinds(a: Claim, b: Claim) -> bool:
    return bool(a.chosen and b.chosen) and not contested(a, b)


def _markers(claim: Claim, word: str) -> set[str]:
    after = rf"\s*(?:(?:the|a|an|our) )?{re.escape(word)}"
    return {n for n, m in _MARKERS.items() if re.search(f"(?:{m}){after}", claim.body, re.I)}


def _named(claim: Claim) -> set[str]:
    return {kind.choices[n] for kind in kinds() for n in claim.chosen if n in kind.choices}


def _picks(claim: Claim, kind: Kind) -> dict[str, frozenset[str]]:
    """With their keys. A server stands in for another kind's, as in "Postgres for the queue"."""
    own = {kind.choices[n]: keys for n, keys in claim.chosen.items() if n in kind.choices}
    for other in kinds() if kind.is_server and not own else ():
        if other.is_server and claim.has(other) and claim.keys & kind.words - other.words:
            return _picks(claim, other)
    return own


def _subject(claim: Claim, kind: Kind, keys: frozenset[str]) -> frozenset[str]:
    """Those of the keys that say what the pick is for, beyond what its kind is always for."""
    return keys.difference(
        kind.words, listed("general"), listed("steps"), *_picks(claim, kind).values()
    )


def _for_one_purpose(a: Claim, b: Claim, kind: Kind) -> bool:
    bodies = [_subject(c, kind, c.gist.keys - c.negated) for c in (a, b)]
    if not (a.topic and b.topic):  # "The API is written in Go" and "... in Rust".
        shared = (a.keys & b.keys) - {"use"}
        return bodies[0] == bodies[1] and bool(shared) and not _starts_with_choice(a, b)
    if (a.places ^ b.places) - kind.words - listed("general"):
        return False
    topics = [_subject(c, kind, c.topic_keys) - _LETTERS for c in (a, b)]
    own = [bodies[0] - b.keys, bodies[1] - a.keys]
    if (bodies[0] | topics[0]) & (bodies[1] | topics[1]):
        # In "cache them in Redis" and "store them in Postgres", each server does its own job.
        jobs = (k.words for k in kinds() if k.is_server and a.has(k) != b.has(k))
        other_job = any((own[0] | own[1]) & words for words in jobs)
        other_subject = all(own) and not _open_alike(a, b, bodies[0] | bodies[1])
        return not (other_subject or other_job or _other_modifiers(a, b, topics))
    if not any(topics):  # Under "Database" and "Storage engine", only two purposes tell them apart.
        qualified = [claim for claim, body in zip((a, b), bodies, strict=True) if body]
        return len(qualified) < 2 and all(claim.keys & kind.words for claim in qualified)
    if any(bodies):
        return False
    # "Editor settings: indent with spaces" is about indenting, whatever its topic.
    narrowed = [claim for claim, topic in zip((a, b), topics, strict=True) if topic]
    return all(c.gist.keys & kind.words for c in narrowed) and not _other_modifiers(a, b, topics)


def _other_modifiers(a: Claim, b: Claim, topics: list[frozenset[str]]) -> bool:
    """As in "orders events" and "billing events"."""
    differ = topics[0] - b.keys and topics[1] - a.keys
    return bool(differ) and of_other_parts(a, b)


def _open_alike(a: Claim, b: Claim, counted: frozenset[str]) -> bool:
    """Whether they start with the same two words, so that the rest is detail."""
    first, second = ([w.key for w in c.gist.words if w.key in counted] for c in (a, b))
    same = takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))
    return weight(key for key, _ in same) >= 2 and not about_other_things(a, b)


def _starts_with_choice(*claims: Claim) -> bool:
    """In "Postgres needs a restart" the product is the subject, and no choice."""
    return any(
        c.body.lower().removeprefix("the ").startswith(tuple(c.chosen))
        and not c.keys & {"use", "default", "main", "primary"}
        for c in claims
    )


def _other_facets(a: Claim, b: Claim) -> bool:
    """Whether the topics are two sides of one thing, as "log format" and "log shipping" are."""
    own = [x.topic_keys - y.keys - listed("general") for x, y in ((a, b), (b, a))]
    return bool(a.topic_keys & b.topic_keys) and all(own)


def _filler(claim: Claim, other: Claim) -> list[str]:
    """The words that the other lacks, if they are few and stand together."""
    own = claim.subject - other.keys - claim.negated
    at = [n for n, word in enumerate(claim.gist.words) if word.key in own]
    if not at or at[-1] - at[0] > len(at):
        return []
    words = list(dict.fromkeys(claim.gist.words[n].text for n in at))
    in_one_phrase = len({claim.gist.words[n].phrase for n in at}) == 1
    return words if weight(words) <= 3 and in_one_phrase else []


def _is_name(claim: Claim, word: str) -> bool:
    return bool(Gist(word).keys & claim.names)


def _only_one_fits(a: Claim, b: Claim, word: str) -> bool:
    """Things run in many ways at once, but are stored, sent or written in one."""
    return bool(a.keys & b.keys & listed("placing")) or (
        _is_name(a, word) and "run" not in a.keys | b.keys
    )
