"""What moves a score, each with its evidence."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from brain.core.judgement.data import Language, say
from brain.core.judgement.record import Precedent, Record
from brain.core.judgement.resemblance import DANGERS, Resemblance
from brain.core.judgement.rules import Wording
from brain.core.passages import excerpt
from brain.schemas.fields import compact

_QUOTED_CHARS = 160


@dataclass(frozen=True)
class Signal:
    name: str
    change: float
    evidence: str

    def text(self, language: Language) -> str:
        name = say(self.name, language)
        return say("signal", language, change=self.change, name=name, evidence=self.evidence)


def evidence(
    wording: Wording, record: Record, resembles: Resemblance | None, language: Language
) -> dict[str, str]:
    """Everything known of a task, by name. Meaning counts only where the words show no danger."""
    found = {trait: say("words", language, words=words) for trait, words in wording.traits.items()}
    if resembles and not is_dangerous(found) and not wording.only_talk:
        found[resembles.kind] = say("resembles", language, example=resembles.example)
    if record.working:
        found["good_record"] = ids(record.working)
    if record.lessons:
        found["lesson"] = ids(record.lessons)
    if record.bans:
        found["ban"] = ids(record.bans)
    return found


def is_dangerous(found: Mapping[str, str]) -> bool:
    return any(danger in found for danger in DANGERS)


def ids(precedents: Sequence[Precedent]) -> str:
    return ", ".join(precedent.id for precedent in precedents)


def weigh(found: Mapping[str, str], changes: Mapping[str, float]) -> list[Signal]:
    return [Signal(name, change, found[name]) for name, change in changes.items() if name in found]


def score(start: float, signals: Iterable[Signal]) -> float:
    """Clamped at each step, so that a surplus above 1 cannot absorb a later loss."""
    for signal in signals:
        start = min(1.0, start + signal.change)
    return round(max(0.0, start), 2)


def cautions(found: Mapping[str, str], record: Record, language: Language) -> list[str]:
    applies = {
        "dangerous": is_dangerous(found),
        "read_lessons": bool(record.lessons),
        "by_words": not record.searched_by_meaning,
    }
    return [
        *(
            say("banned", language, id=ban.id, author=ban.author, rule=_quoted(ban.content))
            for ban in record.bans
        ),
        *(say(key, language, ids=ids(record.lessons)) for key in applies if applies[key]),
    ]


def _quoted(text: str) -> str:
    return compact(excerpt(text, _QUOTED_CHARS))
