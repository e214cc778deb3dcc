"""The confidence check."""

from brain.core.judgement.data import Language, say
from brain.core.judgement.record import Record
from brain.core.judgement.resemblance import Resemblance
from brain.core.judgement.rules import Wording
from brain.core.judgement.signals import cautions, evidence, is_dangerous, score, weigh
from brain.schemas.judgement import Confidence, Level

_START, _HIGH, _MEDIUM = 0.8, 0.7, 0.4
_LONG = 200
_CHANGES = {
    "irreversible": -0.3,
    "secrets": -0.2,
    "outward": -0.15,
    "uncertain": -0.1,
    "long": -0.1,
    "complex": -0.05,
    "good_record": 0.1,
    "lesson": -0.1,
    "ban": -0.2,
}


def confidence(
    task: str, record: Record, resembles: Resemblance | None, language: Language
) -> Confidence:
    found = evidence(Wording(task), record, resembles, language)
    if (length := len(task.strip())) > _LONG:
        found["long"] = say("characters", language, count=length)
    signals = weigh(found, _CHANGES)
    value = score(_START, signals)
    level: Level = "high" if value >= _HIGH else "medium" if value >= _MEDIUM else "low"
    advice = cautions(found, record, language)
    if not (record.bans or (level == "high" and is_dangerous(found))):
        advice.append(say(level, language))
    return Confidence(
        confidence=value,
        level=level,
        signals=[signal.text(language) for signal in signals],
        recommendation=" ".join(advice),
        limitation=say("limitation", language),
    )
