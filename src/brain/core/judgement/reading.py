"""Sorts the memories found for a task into those that speak for it and those that speak against."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from brain.core.judgement.bans import broken_rule, rule_on_files
from brain.core.judgement.contrast import opposed
from brain.core.judgement.gist import Gist, share
from brain.core.judgement.objections import REPORTS, RULES
from brain.core.judgement.outcome_text import headline, says_it_succeeded
from brain.core.judgement.precedents import covers, is_precedent
from brain.core.judgement.record import Ban, Decision, KnownCapsule, Precedent, Record
from brain.core.judgement.similar import is_similar
from brain.core.memory import Memory, decision_text
from brain.core.passages import Span, opening

_CITED, _DECISIONS = 3, 5
_AROUND = 600
_RULE_AREAS = ("preference", "habit", "persona")


@dataclass(frozen=True)
class Found:
    """A memory, with what the search measured: see `similar`."""

    memory: Memory
    similarity: float | None = None
    words: float = 0.0
    span: Span = (0, 0)

    @property
    def text(self) -> str:
        """The whole of a short memory. Of a long one, the lines around what matched."""
        content, (start, stop) = self.memory.content, self.span
        low = max(0, start - _AROUND)
        if low:
            low = content.find("\n", low, start) + 1 or start
        return content[low : max(stop, _AROUND) + _AROUND]


def read(
    task: str, found: Iterable[Found], tied: Sequence[Memory] = (), *, by_meaning: bool = True
) -> Record:
    """`found` has the best first. `tied` are the notes on the files that the task will change."""
    gist = Gist(opening(task.strip()))
    each = {one.memory.id: one for one in found}
    similar = [one for one in each.values() if _is_similar(task, one)]
    bans = _bans(task, list(each.values()), tied)
    banning = [ban.id for ban in bans]
    kept = [one for one in similar if one.memory.id not in banning]
    capsules = [one.memory for one in kept if one.memory.standing]
    known = {memory.id: memory for memory in (*tied, *(one.memory for one in each.values()))}
    relevant = [known[key] for key in dict.fromkeys([*banning, *(one.memory.id for one in kept)])]
    return Record(
        lessons=[_cited(one.memory) for one in similar if one.memory.type == "lesson"][:_CITED],
        capsules=[_capsule(m) for m in capsules if not opposed(_first_line(m), gist)][:_CITED],
        others=[_cited(one.memory) for one in kept if _speaks_for(gist, one)][:_CITED],
        searched_by_meaning=by_meaning,
        bans=bans[:_CITED],
        decisions=[_decision(memory) for memory in relevant if memory.topic][:_DECISIONS],
    )


def _is_similar(task: str, one: Found) -> bool:
    same_line = one.memory.content.partition("\n")[0] == headline(task)
    return same_line or is_similar(one.similarity, one.words)


def _bans(task: str, found: Sequence[Found], tied: Sequence[Memory]) -> list[Ban]:
    gist = Gist(task)
    bans: dict[str, Ban] = {}
    for one in (*found, *map(Found, tied)):
        memory, text, kinds = one.memory, one.text, RULES + REPORTS
        if memory.type == "lesson" or memory.standing or says_it_succeeded(memory.content):
            # An outcome's own signal says how it went, and its first line is a task, not a rule.
            kinds = RULES
            if "\n" in text and share(_first_line(memory).keys, gist.keys) == 1:
                text = text.partition("\n")[2]
        rule = broken_rule(gist, text, kinds, one.similarity)
        if rule is None and memory in tied:
            rule = rule_on_files(text, memory.files, RULES)
        if rule:
            bans.setdefault(memory.id, Ban(memory.id, rule, memory.author, memory.created_at))
    return list(bans.values())


def _speaks_for(task: Gist, one: Found) -> bool:
    memory = one.memory
    if memory.type == "lesson" or memory.standing:
        return False
    if says_it_succeeded(memory.content):
        done = _first_line(memory)
        return covers(done, task, one.similarity) and not opposed(done, task)
    is_rule = memory.topic or memory.area in _RULE_AREAS
    if is_rule and not task.keys <= Gist(one.text).keys:
        return False  # Whatever else the task says may be the very thing that the rule excludes.
    return is_precedent(task, one.text, one.similarity, is_skill=memory.type == "skill")


def _first_line(memory: Memory) -> Gist:
    return Gist(opening(memory.content).partition("\n")[0])


def _cited(m: Memory) -> Precedent:
    return Precedent(m.id, m.content, m.author, m.created_at)


def _capsule(m: Memory) -> KnownCapsule:
    assert m.standing
    maturity, streak = m.standing["maturity"], m.standing["streak"]
    return KnownCapsule(m.id, m.content, m.author, m.created_at, maturity, streak)


def _decision(m: Memory) -> Decision:
    assert m.topic
    content = m.content.removeprefix(decision_text(m.topic, ""))
    return Decision(m.id, content, m.author, m.created_at, m.topic)
