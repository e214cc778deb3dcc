"""The plan: whether to go ahead, with what budget, and in the light of which lessons."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from brain.core.judgement import sizing
from brain.core.judgement.capsules import advice
from brain.core.judgement.data import Language, say
from brain.core.judgement.record import KnownCapsule, Precedent, Record
from brain.core.judgement.resemblance import Resemblance
from brain.core.judgement.rules import Wording
from brain.core.judgement.signals import Signal, cautions, evidence, ids, is_dangerous, score, weigh
from brain.core.passages import excerpt
from brain.schemas.judgement import (
    Action,
    Citation,
    CitedCapsule,
    CitedDecision,
    Plan,
    Subagent,
    VerificationLoop,
)

_START, _EXECUTE_ABOVE = 0.9, 0.8
_RETRIES = 3
CITED_CHARS = 300
_CHANGES = {
    "config": -0.2,
    "irreversible": -0.3,
    "outward": -0.2,
    "core": -0.2,
    "secrets": -0.2,
    "no_precedent": -0.2,
    "subagents": -0.1,
    "good_record": 0.1,
    "plain": 0.1,
    # These come last, so that they lower even a score that had reached 1.
    "lesson": -0.1,
    "ban": -0.2,
}


def plan(
    task: str,
    record: Record,
    resembles: Resemblance | None,
    *,
    language: Language,
    now: datetime,
    models: Mapping[str, str],
    threshold: float = 0.6,
) -> Plan:
    """`conflicts`, `notes` and `checkpoint_id` are left for the caller to fill."""
    wording = Wording(task)
    found = evidence(wording, record, resembles, language)
    parts, split_reason = sizing.split(wording, language)
    signals = _signals(found, record, parts, language)
    value = score(_START, signals)
    action, why = _action(value, threshold, dangerous=is_dangerous(found))
    verify = action == "checkpoint_and_verify"
    size = sizing.complexity(wording)
    budget = sizing.BUDGETS[size]
    selected, model_reason = sizing.model_for_kind(wording, models, language)
    return Plan(
        task=task,
        timestamp=now,
        action=action,
        confidence=value,
        confidence_reason=_reason(signals, language),
        signals=[signal.text(language) for signal in signals],
        warnings=[*cautions(found, record, language), *_review(wording, language)],
        lessons=[_cite(lesson) for lesson in record.lessons],
        capsules=[_cite_capsule(capsule, language) for capsule in record.capsules],
        decisions=[CitedDecision(**dict(_cite(d)), topic=d.topic) for d in record.decisions],
        need_verification=verify,
        verification_reason=say(why, language, threshold=threshold),
        verification_loop=_loop(threshold, language) if verify else None,
        detected_categories=sizing.categories(wording),
        should_split=bool(parts),
        split_reason=split_reason,
        subagents=[_subagent(part, task, selected, language) for part in parts],
        selected_model=selected,
        model_reason=model_reason,
        complexity=size,
        budget=budget,
        budget_text=f"{budget} iterations" if budget else "unlimited",
        model=sizing.model_for_size(size, models),
    )


def _signals(
    known: Mapping[str, str], record: Record, parts: Sequence[str], language: Language
) -> list[Signal]:
    found = dict(known)
    if not record.has_precedent:
        found["no_precedent"] = _lack(record, language)
    if len(parts) > 2:
        found["subagents"] = say("words", language, words=excerpt(", ".join(parts), 100))
    # Calling a deletion or a migration simple does not make it so.
    if is_dangerous(found) or found.keys() & {"complex", "core", "outward", "ban"}:
        found.pop("plain", None)
    return weigh(found, _CHANGES)


def _lack(record: Record, language: Language) -> str:
    if record.bans:
        return say("overruled", language)
    if failures := [*record.lessons, *record.capsules]:
        return say("only_failures", language, ids=ids(failures))
    return say("nothing_found" if record.searched_by_meaning else "nothing_by_words", language)


def _action(value: float, threshold: float, *, dangerous: bool) -> tuple[Action, str]:
    if dangerous:
        return "checkpoint_and_verify", "verify_dangerous"
    if value <= threshold:
        return "checkpoint_and_verify", "verify_low"
    return "execute" if value > _EXECUTE_ABOVE else "execute_and_record", "verify_none"


def _reason(signals: Sequence[Signal], language: Language) -> str:
    changes = ", ".join(f"{say(signal.name, language)} {signal.change:+g}" for signal in signals)
    return say("reason", language, start=_START, changes=changes or say("no_signals", language))


def _review(wording: Wording, language: Language) -> list[str]:
    words = wording.traits.get("review")
    return [say("review", language, words=words)] if words else []


def _loop(threshold: float, language: Language) -> VerificationLoop:
    rule = say("verify_rule", language, retries=_RETRIES)
    return VerificationLoop(max_retries=_RETRIES, threshold=threshold, rule=rule)


def _subagent(part: str, task: str, model: str, language: Language) -> Subagent:
    prompt = say("prompt", language, direction=part, task=task)
    return Subagent(direction=part, model=model, prompt=prompt)


def _cite(precedent: Precedent) -> Citation:
    return Citation(
        id=precedent.id,
        content=excerpt(precedent.content, CITED_CHARS),
        truncated=len(precedent.content) > CITED_CHARS or None,
        author=precedent.author,
        created_at=precedent.created_at,
    )


def _cite_capsule(capsule: KnownCapsule, language: Language) -> CitedCapsule:
    return CitedCapsule(
        **dict(_cite(capsule)),
        maturity=capsule.maturity,
        streak=capsule.streak,
        advice=advice(capsule.maturity, language),
    )
