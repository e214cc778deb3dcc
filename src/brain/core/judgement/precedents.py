"""Whether a note shows that the same work was done and went well, or says how it is done.

There are endless ways to warn, so a note never counts for merely lacking the known ones.
"""

import re

from brain.core.judgement.contrast import differ_in, negates, opposed
from brain.core.judgement.data import table
from brain.core.judgement.gist import Gist, Word, family, share, weight
from brain.core.judgement.objections import REPORTS, RULES, sentences
from brain.core.judgement.rules import blank, find, tidy

_COVERED, _NAMED = 0.6, 0.5
_PARAPHRASE, _TRANSLATION = 0.7, 0.42
_UNEXPLAINED = 3
"""Words beyond the task's own that a report may have, before they might be the bad news."""
_CLAUSE_END = re.compile(r"[,;:]| [-–] |—| (?:and|then|which|so) ")
_PAST = re.compile(r"\w+ed|(re)?(built|ran|wrote|written)|sent|sped|put|set( up)?|split|\w+ed \w+")
_STATES = re.compile(r" (?:is|are|was|were|has|had|made|makes|got) |[是会让使得就]")


def is_precedent(task: Gist, text: str, similarity: float | None, *, is_skill: bool) -> bool:
    parts = sentences(text)
    cleared = [blank("all_clear", part) for part in parts]
    if any(find(words, part) for part in cleared for words in (*RULES, *REPORTS, "doubt")):
        return False
    note = Gist("\n".join(cleared))
    if not covers(note, task, similarity) or not _same_direction(cleared, task):
        return False
    clauses = _clauses(parts)
    if note.is_chinese != task.is_chinese:
        return _went_well(tidy(text)) and all(_is_harmless(c, task) for c in clauses[1:])
    if any(find("how_to", part) for part in parts):
        return True
    reports = [_reports(clause, task) for clause in clauses]
    return (is_skill or any(reports) or _went_well(tidy(text))) and all(
        reported or _is_harmless(clause, task)
        for clause, reported in zip(clauses, reports, strict=True)
    )


def covers(note: Gist, task: Gist, similarity: float | None) -> bool:
    """Whether the note is about this work, done by the same means."""
    if note.is_chinese != task.is_chinese:
        return (similarity or 0) >= _TRANSLATION and task.action in (None, *note.keys)
    verbs = {family(key) for key in note.keys}
    return (
        (share(task.keys, note.keys) >= _COVERED or (similarity or 0) >= _PARAPHRASE)
        and task.having("means") <= note.keys
        and (task.verb is None or family(task.verb.key) in verbs)
    )


def _same_direction(parts: list[str], task: Gist) -> bool:
    closest = max(map(Gist, parts), key=lambda part: share(task.keys, part.keys))
    if differ_in("settings", closest, task) or negates(closest, task):
        return False
    if closest.having("source") & task.having("means", "target") - task.having("source"):
        return False
    # A report starts with who and when, so it is compared from its verb on.
    verb = next((w.text for w in closest.words if task.verb and w.key == task.verb.key), "")
    return not opposed(Gist(f"{verb} {closest.text}"), task)


def _clauses(parts: list[str]) -> list[str]:
    clauses = (clause.strip() for part in parts for clause in _CLAUSE_END.split(part))
    return [clause for clause in clauses if Gist(blank("time", clause)).keys]


def _went_well(text: str) -> bool:
    return bool(find("went_well", text) or find("all_clear", text))


def _reports(clause: str, task: Gist) -> bool:
    """Whether it says that the task was done, or by what means it is done, and little else."""
    gist = Gist(blank("time", clause))
    verbs = [w for w in gist.words if task.verb and family(w.key) == family(task.verb.key)]
    if not verbs or share(task.keys, gist.keys) < _NAMED or _has_a_twist(gist, task):
        return False
    rest = {w.key for w in gist.words if w.role != "means" and w not in verbs} - task.keys
    if any(_is_past(verb, clause) for verb in verbs):
        return weight(rest) <= _UNEXPLAINED
    return bool(find("done_by", clause)) and weight(rest) <= 1


def _is_past(verb: Word, clause: str) -> bool:
    if verb.text.isascii():
        return bool(_PAST.fullmatch(verb.text))
    return bool(re.search(f"已.*{verb.text}|{verb.text}[成到]?[了过]", clause))


def _has_a_twist(gist: Gist, task: Gist) -> bool:
    """Another event, an adverb, or in Chinese a closing remark: where an opinion would be."""
    same = {family(key) for key in task.keys}
    others = [word for word in gist.words if family(word.key) not in same]
    if gist.is_chinese and others:
        return others[-1] == gist.words[-1] and not others[-1].text.isascii()
    return any(
        word.text.endswith("ed" if word.role == "means" else ("ed", "ly")) or word.key == "deny"
        for word in others
    )


def _is_harmless(clause: str, task: Gist) -> bool:
    gist = Gist(blank("time", clause))
    if any(family(key) == "undoing" for key in gist.keys - task.keys):
        return False
    if _went_well(clause):
        rest = Gist(blank("went_well", blank("all_clear", gist.text)))
        return rest.is_chinese or not _has_a_twist(rest, task)
    chore = gist.words and gist.words[0].key in table("vocabulary")["chores"]["actions"]
    another_step = chore and not _STATES.search(clause)
    return bool(find("aside", clause) or another_step or gist.keys <= task.keys)
