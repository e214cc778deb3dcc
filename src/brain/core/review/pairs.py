"""Whether two memories contradict each other or say the same. In doubt, they do neither."""

from difflib import SequenceMatcher
from typing import Literal

from brain.core.judgement.contrast import differ_in, named, opposed, other_of_a_kind
from brain.core.judgement.gist import Gist, family, weight
from brain.core.memory import Memory
from brain.core.review.claims import Claim, Kind, claim_of, kinds, listed
from brain.core.task_findings import TASK
from brain.core.tokens import literals

Sign = Literal["choice", "value", "negation", "same"]
"""The first three make a conflict, and the last a duplicate."""

_LONGEST, _LONGEST_DECISION = 600, 2000
_SAME_SUBJECT, _SAME_DECISION_SUBJECT, _SAME_CLAIM = 0.72, 0.55, 0.8
"""Similarities, on the scale where unrelated texts have 0."""
_PLACES = frozenset(
    {"production", "staging", "testing", "development", "canary", "test", "replica"}
    | {"frontend", "backend", "ios", "android", "linux", "windows", "macos"}
)
_OPPOSITES = (
    *(("enable", "disable"), ("allow", "deny"), ("true", "false"), ("required", "optional")),
    *(("manual", "automatic"), ("synchronous", "asynchronous"), ("public", "private")),
)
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
    a, b = claim_of(first.content, first.topic), claim_of(second.content, second.topic)
    if a.labels != b.labels and a.labels and b.labels:
        return None
    if not (a.is_event or b.is_event) and (sign := _conflict(a, b, similarity or 0)):
        return sign
    other_files = first.files and second.files and not {*first.files} & {*second.files}
    if other_files and a.spelling == b.spelling:  # "Generated, do not edit", said of two files.
        return None
    return "same" if _same(a, b, similarity or 0) else None


def evidence(sign: str, first: Memory, second: Memory) -> str:
    a, b = (claim_of(m.content, m.topic).spelling for m in (first, second))
    own = [" ".join(w for w in x if w not in y) for x, y in ((a, b), (b, a))]
    brief = sign != "same" and all(0 < len(words) <= 30 for words in own)
    detail = f": {own[0]} / {own[1]}" if brief else ""
    return f"{_EVIDENCE[sign]}{detail}. The other is older, by {second.author}."


def _conflict(a: Claim, b: Claim, similarity: float) -> Sign | None:
    if (a.keys ^ b.keys) & _PLACES and a.keys & _PLACES and b.keys & _PLACES:
        return None
    if a.chosen and b.chosen and any(_rivals(a, b, kind) for kind in kinds()):
        return "choice"
    if _rules_out(a, b, similarity) or _rules_out(b, a, similarity):
        return "negation"
    if bool(a.negated) != bool(b.negated):
        return None
    for pair in _OPPOSITES:
        sides = [claim.keys.intersection(pair) for claim in (a, b)]
        if all(sides) and not sides[0] & sides[1] and _one_subject(a, b, similarity, {*pair}):
            return "negation"
    if a.negated:  # Two bans can both be kept.
        return None
    if any(_differ(a.values[unit], b.values[unit]) for unit in a.values.keys() & b.values.keys()):
        return "value" if _one_subject(a, b, similarity) else None
    if differ_in("days", a.gist, b.gist):
        return "value" if _one_subject(a, b, similarity, named("days", a.keys | b.keys)) else None
    return "value" if _redefines(a, b) else None


def _differ(a: frozenset[str] | set[str], b: frozenset[str] | set[str]) -> bool:
    return bool(a - b and b - a)


def _rivals(a: Claim, b: Claim, kind: Kind) -> bool:
    """Whether they choose different members of the kind, and for the same purpose."""
    picks = [{kind.choices[name] for name in c.chosen if name in kind.choices} for c in (a, b)]
    if not all(picks) or picks[0] & picks[1]:
        return False

    def narrowing(claim: Claim, keys: frozenset[str]) -> frozenset[str]:
        own = (keys for name, keys in claim.chosen.items() if name in kind.choices)
        return keys.difference(kind.words, listed("general"), claim.negated, *own)

    if not (a.topic and b.topic):  # "The API is written in Go" and "... in Rust".
        left = narrowing(a, a.keys)
        shared = (a.keys & b.keys) - {"use"}
        return left == narrowing(b, b.keys) and bool(shared) and not _starts_with_choice(a, b)
    if (a.keys ^ b.keys) & _PLACES - kind.words:
        return False
    topics = [narrowing(c, c.topic_keys) for c in (a, b)]
    wholes = [narrowing(c, c.keys) for c in (a, b)]
    if not any(topics):
        purposes = [narrowing(c, c.purpose) for c in (a, b)]
        return not all(purposes) or bool(purposes[0] & purposes[1])
    # A topic that narrows the choice must be one that the other decision speaks of too.
    return topics[0] <= wholes[1] and topics[1] <= wholes[0]


def _starts_with_choice(*claims: Claim) -> bool:
    """In "Postgres needs a restart" the product is the subject, and no choice."""
    return any(
        c.body.lower().removeprefix("the ").startswith(tuple(c.chosen))
        and not c.keys & {"use", "default", "main", "primary"}
        for c in claims
    )


def _rules_out(a: Claim, b: Claim, similarity: float) -> bool:
    """Whether `a` negates what `b` asserts."""
    banned = a.negated - {"use"}
    if not banned or banned & b.negated or any(family(k) == "undoing" for k in b.keys - a.keys):
        return False
    asserted = b.keys - b.negated
    if banned <= asserted and b.negated and b.negated - {"use"} <= a.keys - a.negated:
        return _one_subject(a, b, similarity)  # "Use A, not B" and "use B, not A".
    if b.negated or a.values != b.values or opposed(Gist(a.plain), b.gist):
        return False
    if a.topic and b.topic and banned <= asserted and (a.gist.keys - {"use"}) <= b.keys:
        return not (b.keys - a.keys) & _PLACES and (similarity > 0.45 or _one_subject(a, b, 0))
    return weight(banned & asserted) >= 0.75 * weight(banned) and _one_subject(a, b, similarity)


def _redefines(a: Claim, b: Claim) -> bool:
    if not (a.definition and b.definition) or a.definition[0] != b.definition[0]:
        return False
    first, second = a.definition[1], b.definition[1]
    brief = max(weight(first - second), weight(second - first)) <= 2 and weight(first | second) <= 5
    return brief and _differ(first, second) and not _differ(a.topic_keys, b.topic_keys)


def _one_subject(
    a: Claim, b: Claim, similarity: float, but: frozenset[str] | set[str] = frozenset()
) -> bool:
    """Whether they speak of the same thing, leaving aside their values and the keys in `but`."""
    aside = listed("general") | {"change"} | but
    only_a, only_b = a.keys - b.keys - aside, b.keys - a.keys - aside
    if not (only_a or only_b):
        return bool(a.keys & b.keys - but)
    if (only_a | only_b) & _PLACES or _other_subject(a, b, aside):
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
    if other_of_a_kind(a.gist, b.gist) or other_of_a_kind(Gist(a.topic or ""), Gist(b.topic or "")):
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


def _same(a: Claim, b: Claim, similarity: float) -> bool:
    if a.values != b.values or a.labels != b.labels or bool(a.negated) != bool(b.negated):
        return False
    if sorted(a.spelling) == sorted(b.spelling) and a.spelling != b.spelling:
        return False  # "A calls B" and "B calls A".
    if (a.keys ^ b.keys) & _PLACES or differ_in("days", a.gist, b.gist) or opposed(a.gist, b.gist):
        return False
    if _differ(a.topic_keys, b.topic_keys) and a.chosen:
        return a.chosen.keys() == b.chosen.keys() and any(
            a.chosen.keys() & kind.choices.keys()
            and (a.keys ^ b.keys) <= kind.words | listed("general")
            for kind in kinds()
        )
    if _other_subject(a, b):
        return False
    if a.keys == b.keys and weight(a.keys) >= 2:
        return True
    sizes = sorted(weight(claim.keys) for claim in (a, b))
    return similarity >= _SAME_CLAIM and sizes[1] <= 1.5 * sizes[0] + 1
