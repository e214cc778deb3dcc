"""Whether two tasks, or two lists of steps, are the same."""

from collections.abc import Mapping, Sequence
from enum import IntEnum

from brain.core.judgement.contrast import named, opposed, other_of_a_kind
from brain.core.judgement.gist import Gist, family, share, weight
from brain.core.judgement.outcome_text import Outcome
from brain.core.tokens import literals

Pair = tuple[str, str]
Similarities = Mapping[Pair, float]
"""Scaled cosines of pairs of texts. A pair is absent when it could not be embedded."""

_SAME, _SAME_BUT_FOR_THE_VERB, _TRANSLATION = 0.85, 0.75, 0.55
_SAME_STEPS, _OTHER_STEPS = 0.8, 0.6
_TASK_CHARS, _STEPS_CHARS = 2000, 6000
"""Only this much is compared word by word, so anything longer is the same only if it is equal."""
_WITHOUT_OPPOSITE = {"fix", "build", "run"}
_MOST_STEPS = 50
_UNRELATED = 0.36
_DETAIL = 1 / 3
"""The share of its words that a description may add and still be the same one."""


class Fit(IntEnum):
    OTHER = 0
    UNCLEAR = 1
    SAME = 2


def task_fit(first: str, second: str, similarity: float | None) -> Fit:
    """Numbers are passed over: releasing 1.4 and releasing 1.5 are one task."""
    if first.casefold().split() == second.casefold().split():
        return Fit.SAME
    if max(len(first), len(second)) > _TASK_CHARS:
        return min(Fit.UNCLEAR, task_fit(first[:_TASK_CHARS], second[:_TASK_CHARS], similarity))
    a, b = Gist(first), Gist(second)
    if opposed(a, b):
        return Fit.OTHER
    only_a, only_b = a.keys - b.keys - a.numbers, b.keys - a.keys - b.numbers
    if _name_other_things(a, b):
        return Fit.UNCLEAR
    if a.keys and not (only_a or only_b):
        return Fit.SAME
    translated = a.is_chinese != b.is_chinese
    if similarity is None:
        return Fit.UNCLEAR if translated or a.nouns & b.nouns else Fit.OTHER
    if similarity < _UNRELATED:
        return Fit.OTHER
    if _changes_the_work(only_a | only_b) or (a.action and b.action and _other_action(a, b)):
        return Fit.UNCLEAR
    verbs = {gist.verb.key for gist in (a, b) if gist.verb}
    if translated:
        needed = _TRANSLATION
    elif _one_word_for_another(only_a, only_b):
        return Fit.UNCLEAR
    elif only_a - verbs and only_b - verbs:
        needed = 1 if other_of_a_kind(a, b) else _SAME
    else:
        needed = _SAME_BUT_FOR_THE_VERB
    return Fit.SAME if similarity >= needed else Fit.UNCLEAR


def steps_fit(capsule: Outcome, outcome: Outcome, similarities: Similarities) -> Fit:
    theirs, ours = _steps(capsule, outcome), _steps(outcome, capsule)
    if not outcome.success:  # It may have failed part of the way through.
        theirs = theirs[: len(ours)]
    if not theirs:
        return Fit.UNCLEAR
    known = Gist(f"{capsule.task[:_TASK_CHARS]}\n{outcome.task[:_TASK_CHARS]}").keys
    lost, gained = _keys(theirs) - _keys(ours) - known, _keys(ours) - _keys(theirs) - known
    partners = [max(theirs, key=lambda other: _overlap(step, other)) for step in ours]
    if any(_overlap(s, p) and opposed(s, p) for s, p in zip(ours, partners, strict=True)):
        return Fit.OTHER
    dropped, added = _unmatched(theirs, ours, known), _unmatched(ours, theirs, known)
    if (lost and gained) or (dropped and added):
        similarity = similarities.get(differing_steps(capsule, outcome))
        if similarity is None:
            return Fit.OTHER if dropped and added else Fit.UNCLEAR
        if similarity < _OTHER_STEPS:
            return Fit.OTHER
        other_number = all(any(key[0].isdigit() for key in keys) for keys in (lost, gained))
        swapped = other_number or _one_word_for_another(lost, gained)
        close = similarity >= _SAME_STEPS and not swapped
    elif 2 * len(dropped) >= len(theirs) or 2 * len(added) > len(ours):
        return Fit.OTHER
    else:
        detail = weight(lost | gained) / max(1, weight(_keys(theirs) | _keys(ours)))
        close = not (dropped or added) and detail <= _DETAIL
    order = [theirs.index(p) for s, p in zip(ours, partners, strict=True) if _overlap(s, p) > 0.5]
    cut = any(_compared(one.steps) != list(one.steps) for one in (capsule, outcome))
    altered = cut or _changes_the_work(lost | gained) or _flags(theirs) != _flags(ours)
    return Fit.SAME if close and order == sorted(order) and not altered else Fit.UNCLEAR


def differing_steps(capsule: Outcome, outcome: Outcome) -> Pair:
    """The steps that only one has. Those they share would make any two lists look alike."""
    theirs, ours = _steps(capsule, outcome), _steps(outcome, capsule)

    def own(steps: list[Gist], others: list[Gist]) -> str:
        return ". ".join(s.text for s in steps if all(s.keys != other.keys for other in others))

    return own(theirs, ours), own(ours, theirs)


def _steps(outcome: Outcome, other: Outcome) -> list[Gist]:
    """Without the checks, if the other has none: checking is no other way of doing the work."""
    steps = [Gist(step) for step in _compared(outcome.steps)]
    if any(Gist(step).action == "check" for step in _compared(other.steps)):
        return steps
    return [step for step in steps if step.action != "check"] or steps


def _compared(steps: Sequence[str]) -> list[str]:
    if sum(map(len, steps)) <= _STEPS_CHARS:
        return list(steps)
    return [step[: _STEPS_CHARS // _MOST_STEPS] for step in steps[:_MOST_STEPS]]


def _keys(steps: Sequence[Gist]) -> frozenset[str]:
    return frozenset().union(*(step.keys for step in steps))


def _overlap(a: Gist, b: Gist) -> float:
    return share(a.keys | b.keys, a.keys & b.keys)


def _unmatched(steps: list[Gist], others: list[Gist], known: frozenset[str]) -> list[Gist]:
    """The steps that are mostly absent from `others`, apart from the task's own words."""
    there = _keys(others)
    return [step for step in steps if share(step.keys - known or step.keys, there) < 0.5]


def _flags(steps: Sequence[Gist]) -> set[str]:
    return {found for step in steps for found in literals(step.text) if found.startswith("=-")}


def _name_other_things(a: Gist, b: Gist) -> bool:
    """Whether each has a path, an identifier or a letter ("service B") that the other lacks."""

    def names(gist: Gist) -> set[str]:
        letters = {key for key in gist.keys if len(key) == 1 and key.isascii() and key.isalpha()}
        return letters | {found for found in literals(gist.text) if not found[1].isdigit()}

    return bool(names(a) - names(b) and names(b) - names(a))


def _one_word_for_another(only_a: frozenset[str], only_b: frozenset[str]) -> bool:
    """Such a pair may be synonyms or opposites, and embeddings place both close together."""
    single = all(0 < weight(keys) <= 1 for keys in (only_a, only_b))
    return single and not (only_a | only_b) & _WITHOUT_OPPOSITE


def _other_action(a: Gist, b: Gist) -> bool:
    vague = {a.action, b.action} & {"change", "fix"}
    return a.action not in b.keys and b.action not in a.keys and not vague


def _changes_the_work(keys: frozenset[str]) -> bool:
    """Whether these words are too weighty to be a detail."""
    return bool(named("settings", keys)) or any(family(key) == "undoing" for key in keys)
