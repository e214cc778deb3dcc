"""Whether two memories contradict each other or say the same. In doubt, they do neither."""

import re
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Literal

from brain.core.judgement.contrast import differ_in, named, opposed, other_of_a_kind
from brain.core.judgement.gist import Gist, family, weight
from brain.core.memory import Memory
from brain.core.review import choices
from brain.core.review.claims import Claim, claim_of, listed
from brain.core.task_findings import TASK
from brain.core.tokens import literals

Sign = Literal["choice", "value", "negation", "same"]
"""The first three make a conflict, and the last a duplicate."""

_LONGEST, _LONGEST_DECISION = 600, 2000
_SAME_SUBJECT, _SAME_DECISION_SUBJECT, _SAME_CLAIM = 0.72, 0.55, 0.8
_MAY_SHARE_WORDS, _MAY_BE_RELATED, _ALIKE, _NEAR_COPY = 0.35, 0.45, 0.7, 0.85
_ALIKE_WITH_ONE_SUBJECT = 0.6
"""Similarities, on the scale where unrelated texts have 0."""
_OPPOSITES = (
    *(("enable", "disable"), ("allow", "deny"), ("true", "false"), ("required", "optional")),
    *(("manual", "automatic"), ("synchronous", "asynchronous"), ("public", "private")),
)
_BOUNDS = {
    "lower": re.compile(r"\b(?:at least|min|minimum)\b|至少|最少|最小", re.I),
    "upper": re.compile(r"\b(?:at most|max|maximum|up to)\b|最多|最大|上限", re.I),
}
_CONDITION = re.compile(r"\b(?:not|never)\b[^,;.]+\b(?:without|unless|until|not)\b|除非|未经", re.I)
"""As in "never merge without a review", which bans neither merging nor reviews."""
_EVIDENCE = {
    "choice": "They make different choices for one purpose",
    "value": "They give different values for one thing",
    "negation": "One rules out what the other says",
    "same": "They say the same",
}


def comparable(memory: Memory) -> bool:
    """Whether it makes one lasting claim, which reports and long notes do not."""
    short = len(memory.content) <= (_LONGEST_DECISION if memory.topic else _LONGEST)
    lasting = memory.area not in ("session", "experience") and memory.type != "task"
    return memory.live and short and lasting and memory.source != TASK


def sign_of(first: Memory, second: Memory, similarity: float | None) -> Sign | None:
    """`similarity` is None if either has no vector, and then only their words count."""
    if first.file and first.file == second.file:  # One author's sections, written to go together.
        return None
    # In one order, since aligning their words may come out differently in the other.
    a, b = (claim_of(m.content, m.topic) for m in sorted((first, second), key=lambda m: m.content))
    close = similarity or 0
    if _apart(a, b) or not (a.keys & b.keys or (a.chosen and b.chosen) or close > _MAY_BE_RELATED):
        return None
    for x, y in dict.fromkeys([(a, b), (a.lead, b.lead)]):
        if not (x.is_event or y.is_event) and (sign := _conflict(x, y, close)):
            return sign
    other_files = first.files and second.files and not {*first.files} & {*second.files}
    if other_files and a.spelling == b.spelling:  # "Generated, do not edit", said of two files.
        return None
    return "same" if _same(a, b, close) else None


def evidence(sign: str, first: Memory, second: Memory) -> str:
    a, b = (claim_of(m.content, m.topic).spelling for m in (first, second))
    own = [" ".join(w for w in x if w not in y) for x, y in ((a, b), (b, a))]
    brief = sign != "same" and all(0 < len(words) <= 30 for words in own)
    detail = f": {own[0]} / {own[1]}" if brief else ""
    return f"{_EVIDENCE[sign]}{detail}. The other is older, by {second.author}."


def may_contradict(first: Memory, second: Memory, similarity: float | None) -> bool:
    """Worth a look by whoever has just decided, though perhaps too doubtful for the queue."""
    if sign := sign_of(first, second, similarity):
        return sign != "same"
    a, b = claim_of(first.content, first.topic), claim_of(second.content, second.topic)
    close = similarity or 0
    if _apart(a, b) or choices.of_other_kinds(a, b) or _other_bounds(a, b):
        return False
    if close >= _ALIKE:
        return True
    if choices.about_other_things(a, b):
        return False
    if close >= _ALIKE_WITH_ONE_SUBJECT and a.subject & b.subject:  # No list need know their picks.
        return True
    if close < (_MAY_SHARE_WORDS if a.subject & b.subject else _MAY_BE_RELATED):
        return any(choices.is_unqualified(c, k) for k in choices.contested(a, b) for c in (a, b))
    one_side = not (choices.narrows(a, b) or choices.narrows(b, a))
    return bool(
        _other_values(a, b)
        or choices.contested(a, b)
        or (a.names - b.keys and b.names - a.keys and one_side)
        or a.negated & (b.keys - b.negated)
        or b.negated & (a.keys - a.negated)
        or opposed(a.gist, b.gist)
    )


def _apart(a: Claim, b: Claim) -> bool:
    """Whether they speak of different places, or of things with different numbers."""
    return any(x and y and x != y for x, y in ((a.places, b.places), (a.labels, b.labels)))


def _conflict(a: Claim, b: Claim, similarity: float) -> Sign | None:
    if choices.rivals(a, b):
        return "choice"
    if _rules_out(a, b, similarity) or _rules_out(b, a, similarity):
        return "negation"
    for pair in map(frozenset, _OPPOSITES):
        sides = [(claim.keys - claim.negated) & pair for claim in (a, b)]
        if all(sides) and not sides[0] & sides[1]:
            alike = _alike_but_for(a, b, pair, similarity) and not (a.negated or b.negated)
            if alike or _one_subject(a, b, similarity, pair):
                return "negation"
    if a.negated or b.negated:  # Two bans can both be kept.
        return None
    if _other_values(a, b):
        return "value" if _one_measure(a, b, similarity) else None
    if differ_in("days", a.gist, b.gist):
        return "value" if _one_subject(a, b, similarity, named("days", a.keys | b.keys)) else None
    if a.topic and b.topic and choices.fill_one_slot(a, b):
        return "choice"
    return "value" if _redefines(a, b) else None


def _other_values(a: Claim, b: Claim) -> bool:
    return any(
        _differ(a.values[unit], b.values[unit]) for unit in a.values.keys() & b.values.keys()
    )


def _other_bounds(a: Claim, b: Claim) -> bool:
    return _differ(*({n for n, said in _BOUNDS.items() if said.search(c.body)} for c in (a, b)))


def _one_measure(a: Claim, b: Claim, similarity: float) -> bool:
    """Whether their values are of the same thing."""
    if _other_bounds(a, b):
        return False
    if not (a.topic and b.topic) or a.places != b.places:
        return _one_subject(a, b, similarity)
    first, second = (claim.subject - listed("measures") for claim in (a, b))
    if first == second and first <= listed(
        "steps"
    ):  # In "retry 3 times", only the topic says what is measured.
        topics = [c.topic_keys - listed("general") - listed("measures") - first for c in (a, b)]
        return not _differ(*topics) and _one_subject(a, b, similarity)
    if not first & second:
        translated = a.gist.is_chinese != b.gist.is_chinese and similarity >= _ALIKE
        return translated and _one_subject(a, b, similarity)
    own = (first - b.keys, second - a.keys)
    if not any(own):
        return not choices.of_other_parts(a, b) or weight(first & second) > 1
    if _alike_but_for(a, b, listed("measures"), similarity):
        return True
    return not (choices.narrows(a, b) or choices.narrows(b, a)) and _one_subject(a, b, similarity)


def _alike_but_for(a: Claim, b: Claim, aside: frozenset[str], similarity: float) -> bool:
    """Whether two decisions have one subject, though one may have a word more."""
    first, second = a.subject - aside, b.subject - aside
    own = (first - b.keys, second - a.keys)
    if not (a.topic and b.topic and first & second) or all(own) or a.places != b.places:
        return False
    if own[0] & a.topic_keys or own[1] & b.topic_keys or weight(own[0] | own[1]) > 2:
        return False  # A word that is in the topic too is what the decision is about.
    return similarity >= _SAME_DECISION_SUBJECT and not choices.of_other_parts(a, b)


def _differ(a: frozenset[str] | set[str], b: frozenset[str] | set[str]) -> bool:
    return bool(a - b and b - a)


def _rules_out(a: Claim, b: Claim, similarity: float) -> bool:
    """Whether `a` negates what `b` asserts."""
    if _CONDITION.search(a.body):
        return False
    banned = a.negated - {"use"}
    if not banned or banned & b.negated or any(family(k) == "undoing" for k in b.keys - a.keys):
        return False
    asserted = b.keys - b.negated
    if banned <= asserted and b.negated and b.negated - {"use"} <= a.keys - a.negated:
        return _one_subject(a, b, similarity)  # "Use A, not B" and "use B, not A".
    if a.topic and b.topic and _breaks_ban(a, b) and similarity >= _MAY_BE_RELATED:
        return True
    if b.negated or a.values != b.values or opposed(Gist(a.plain), b.gist):
        return False
    if a.topic and b.topic and banned <= asserted and (a.gist.keys - {"use"}) <= b.keys:
        return b.places <= a.places and (similarity > _MAY_BE_RELATED or _one_subject(a, b, 0))
    return weight(banned & asserted) >= 0.75 * weight(banned) and _one_subject(a, b, similarity)


def _breaks_ban(a: Claim, b: Claim) -> bool:
    """Whether `b` says all that `a` bans, and little else."""
    if b.negated or not a.ban <= b.gist.keys:
        return False
    shared = (a.subject & b.subject) | a.ban
    same_values = not a.values or a.values == b.values
    return same_values and weight(shared) >= 2 and weight(b.subject - a.keys) < weight(shared)


def _redefines(a: Claim, b: Claim) -> bool:
    if not (a.definition and b.definition) or a.definition[0] != b.definition[0]:
        return False
    first, second = a.definition[1], b.definition[1]
    brief = max(weight(first - second), weight(second - first)) <= 2 and weight(first | second) <= 5
    other_topics = _differ(a.topic_keys, b.topic_keys) and weight(a.definition[0]) < 2
    return brief and _differ(first, second) and not other_topics


def _one_subject(
    a: Claim, b: Claim, similarity: float, but: frozenset[str] | set[str] = frozenset()
) -> bool:
    """Whether they speak of the same thing, leaving aside their values and the keys in `but`."""
    aside = listed("general") | but
    only_a, only_b = a.keys - b.keys - aside, b.keys - a.keys - aside
    if not (only_a or only_b):
        return bool(a.keys & b.keys - but)
    if a.places != b.places or _other_subject(a, b, aside):
        return False
    decisions = a.topic and b.topic
    if decisions and a.gist.keys - aside == b.gist.keys - aside and weight(a.gist.keys - aside) > 1:
        return True
    return similarity >= (_SAME_DECISION_SUBJECT if decisions else _SAME_SUBJECT)


def _other_subject(a: Claim, b: Claim, aside: frozenset[str] = frozenset()) -> bool:
    """Whether one is the other with another name filled in, or with a name added."""
    if _differ(literals(a.gist.text), literals(b.gist.text)) or _differ(a.names, b.names):
        return True
    if _differ(*(frozenset[str]().union(*claim.chosen.values()) for claim in (a, b))):
        return True
    if other_of_a_kind(a.gist, b.gist) or choices.of_other_parts(a, b):
        return True
    first, second = ([w.key for w in c.gist.words if w.key not in aside] for c in (a, b))
    edits = [op for op in SequenceMatcher(None, first, second).get_opcodes() if op[0] != "equal"]
    changed = [(first[i:j], second[k:m]) for _, i, j, k, m in edits]
    swaps = {(*x, "/", *y) for x, y in changed}
    if first == second:
        return _differ(a.topic_keys, b.topic_keys) and weight(first) <= 1
    small = all(weight(x) <= 2 and weight(y) <= 2 for x, y in changed)
    moved = {key for x, _ in changed for key in x} & {key for _, y in changed for key in y}
    return small and not moved and (len(swaps) == 1 or a.frame == b.frame)


def _adds_a_word(a: Claim, b: Claim) -> bool:
    """Whether one is the other with a plain word more, which names nothing and narrows no noun."""
    short, long = sorted((a, b), key=lambda claim: len(claim.gist.keys))
    added, words = long.gist.keys - short.gist.keys, long.gist.words
    if not short.gist.keys < long.gist.keys or weight(added) > 1 or weight(short.gist.keys) < 3:
        return False
    narrows = any(x.key in added and x.phrase == y.phrase for x, y in pairwise(words))
    return not (narrows or added & long.names) and literals(a.body) == literals(b.body)


def _is_rotation(first: list[str], second: list[str]) -> bool:
    """As when a clause has moved from the end to the start."""
    return f" {' '.join(first)} " in f" {' '.join(second * 2)} "


def _same(a: Claim, b: Claim, similarity: float) -> bool:
    if a.values != b.values or a.labels != b.labels or bool(a.negated) != bool(b.negated):
        return False
    if sorted(a.spelling) == sorted(b.spelling) and not _is_rotation(a.spelling, b.spelling):
        return False  # "A calls B" and "B calls A".
    if _other_bounds(a, b):
        return False
    if a.places != b.places or differ_in("days", a.gist, b.gist) or opposed(a.gist, b.gist):
        return False
    if a.values and _alike_but_for(a, b, listed("measures"), similarity):
        return a.subject - listed("measures") == b.subject - listed("measures")
    if _differ(a.topic_keys, b.topic_keys) and a.chosen:
        return choices.agree(a, b)
    if a.subject == b.subject and weight(a.subject) >= 3 and similarity >= _SAME_SUBJECT:
        return not (
            _differ(a.gist.keys, b.gist.keys) or _differ(literals(a.body), literals(b.body))
        )
    if similarity >= _NEAR_COPY and _adds_a_word(a, b):
        return True
    if _other_subject(a, b):
        return False
    if a.keys == b.keys and weight(a.keys) >= 2:
        return True
    sizes = sorted(weight(claim.keys) for claim in (a, b))
    return similarity >= _SAME_CLAIM and sizes[1] <= 1.5 * sizes[0] + 1
