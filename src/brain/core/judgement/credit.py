"""Which capsule an outcome counts for or against. A wrong choice promotes steps that nobody ran."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from brain.core.judgement.contrast import opposed
from brain.core.judgement.gist import Gist, share, weight
from brain.core.judgement.outcome_text import Outcome, read_capsule
from brain.core.judgement.rules import blank, find, tidy
from brain.core.judgement.sameness import (
    Fit,
    Pair,
    Similarities,
    differing_steps,
    steps_fit,
    task_fit,
)
from brain.core.memory import Memory

_TOLD = 0.6
_READ_CHARS = 6000
_NEWS = 2
"""Words. A success's summary with this many that the capsule lacks tells of a new way."""
_CLAUSE_END = re.compile(r"[,;:。\n]|\. | and | but ")


@dataclass(frozen=True)
class Credit:
    capsule: Memory | None = None
    why_not: str | None = None
    """The key in advice.toml that says why the capsule in `passed_over` was not counted."""
    passed_over: Sequence[str] = ()


def credit(
    outcome: Outcome, cited: Memory | None, capsules: Sequence[Memory], similarities: Similarities
) -> Credit:
    """A cited capsule counts unless it clearly differs. Any other must clearly be the same."""
    why_not = _objection(outcome, cited, similarities) if cited else None
    if cited and not why_not:
        return Credit(cited)
    same_task = [c for c in capsules if c != cited and _task(outcome, c, similarities) is Fit.SAME]
    if outcome.steps:
        own = [c for c in same_task if _steps(outcome, c, similarities) is Fit.SAME]
        own.sort(key=lambda c: (not _has_these_steps(c, outcome), c.created_at))
    else:
        own = [c for c in same_task if _tells_its_steps(outcome, c)]
        own = own or [c for c in same_task if not _tells_of_another_way(outcome, c)]
        if len(own) != 1 or (len(same_task) > 1 and not _tells_its_steps(outcome, own[0])):
            own = []
    chosen = own[0] if own else None
    if cited:
        return Credit(chosen, why_not, [cited.id])
    if same_task and not (chosen or outcome.steps):
        return Credit(None, "steps_unknown", [capsule.id for capsule in same_task])
    return Credit(chosen)


def to_compare(outcome: Outcome, capsules: Sequence[Memory]) -> list[Pair]:
    """The texts whose similarity `credit` can use."""
    pairs = []
    for way in (read_capsule(capsule.content) for capsule in capsules):
        pairs.append((way.task, outcome.task))
        if outcome.steps and task_fit(way.task, outcome.task, 1) is not Fit.OTHER:
            pairs.append(differing_steps(way, outcome))
    return [(a, b) for a, b in pairs if a and b and a != b]


def _objection(outcome: Outcome, cited: Memory, similarities: Similarities) -> str | None:
    if _task(outcome, cited, similarities) is Fit.OTHER:
        return "other_task"
    if outcome.steps:
        return "other_steps" if _steps(outcome, cited, similarities) is Fit.OTHER else None
    return "other_steps" if find("departs", tidy(outcome.summary)) else None


def _task(outcome: Outcome, capsule: Memory, similarities: Similarities) -> Fit:
    task = read_capsule(capsule.content).task
    return task_fit(task, outcome.task, similarities.get((task, outcome.task)))


def _steps(outcome: Outcome, capsule: Memory, similarities: Similarities) -> Fit:
    if _has_these_steps(capsule, outcome):
        return Fit.SAME
    return steps_fit(read_capsule(capsule.content), outcome, similarities)


def _has_these_steps(capsule: Memory, outcome: Outcome) -> bool:
    _, found, rest = f"{capsule.content}\n".rpartition(f"\n{outcome.numbered_steps}\n")
    return bool(found) and f"\n{len(outcome.steps) + 1}. " not in f"\n{rest}"


def _clauses(summary: str) -> list[Gist]:
    return [Gist(clause) for clause in _CLAUSE_END.split(tidy(summary))]


def _tells_its_steps(outcome: Outcome, capsule: Memory) -> bool:
    if not outcome.summary.strip():
        return False
    steps = Gist("\n".join(read_capsule(capsule.content[:_READ_CHARS]).steps))
    own = steps.keys - Gist(outcome.task).keys
    mentions = [clause for clause in _clauses(outcome.summary) if clause.keys & own]
    return (
        share(own, Gist(outcome.summary).keys) >= _TOLD
        and not find("departs", tidy(outcome.summary))
        and not any(opposed(clause, steps) for clause in mentions[:1])
    )


def _tells_of_another_way(outcome: Outcome, capsule: Memory) -> bool:
    """A failure's summary tells of its cause, which is always news, so only an attempt counts."""
    summary = tidy(outcome.summary)
    if find("departs", summary):
        return True
    in_vain = find("in_vain", summary)
    for words in ("all_clear", "went_well", "aside", "time", "run_report"):
        summary = blank(words, summary)
    whole = Gist(summary)
    news = (
        whole.keys - whole.numbers - Gist(f"{capsule.content[:_READ_CHARS]}\n{outcome.task}").keys
    )
    if news and find("method", summary):
        return True
    acts = any(_acts(clause) and clause.keys & news for clause in _clauses(summary))
    return (acts or weight(news) >= _NEWS) if outcome.success else (acts and bool(in_vain))


def _acts(clause: Gist) -> bool:
    """Whether it starts by telling of a change, as "raised the timeout" does."""
    first = clause.words[0] if clause.words else None
    if first is None or first.key in ("run", "check") or find("mishap", first.text):
        return False
    return first.is_action or (first.text.endswith(("ed", "ing")) and len(clause.keys) > 1)
