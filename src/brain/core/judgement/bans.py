"""Whether a task goes against what a memory forbids or warns of.

A ban that is missed here still raises no score: only `precedents` can do that.
"""

from collections.abc import Iterable

from brain.core.judgement.contrast import differ_in, negates, other_of_a_kind, undoes
from brain.core.judgement.gist import Gist, family, share
from brain.core.judgement.objections import REPORTS, Kind, Objection, objections, sentences
from brain.core.judgement.rules import Wording, blank, find

_OF_THE_BAN, _OF_THE_TASK = 0.5, 0.6
_PARAPHRASE, _TRANSLATION, _SAME_SUBJECT = 0.72, 0.5, 0.25
_OUTRIGHT = ("forbids_next", "forbids_last", "harms")
_OPENING_CHARS = 200
_SHORT_NOTE = 3
"""Sentences. In a longer note, what resembles the task may not be the part that forbids."""


def broken_rule(
    task: Gist, text: str, kinds: tuple[Kind, ...], similarity: float | None
) -> str | None:
    """The sentence of `text` that the task goes against."""
    if similarity is not None and similarity < _SAME_SUBJECT:
        return None
    found = list(objections(text, kinds))
    if not found:
        return None
    whole = Gist(text)
    allowed = whole.keys.difference(*(objection.work.keys for objection in found))
    comparable = similarity if len(sentences(text)) <= _SHORT_NOTE else None
    for objection in found:
        named = _names(objection, task) or _means(objection, task, comparable)
        if named and _concerns(objection, task) and not _obeys(task, objection, allowed):
            return objection.sentence
    return None


def rule_on_files(text: str, paths: Iterable[str], kinds: tuple[Kind, ...]) -> str | None:
    """The sentence that forbids changing the files that this note is tied to."""
    files = Gist(" ".join(paths)).keys | {"manual"}
    for objection in objections(text, kinds):
        work = Gist(blank("this_file", objection.work.text))
        if work.keys <= files | {"change"} and objection.kind != "only":
            return objection.sentence
    return None


def _names(objection: Objection, task: Gist) -> bool:
    work = objection.work
    if objection.kind in REPORTS and not work.nouns & task.keys:
        return False
    of_the_object = share(work.object - work.numbers or work.object, task.keys) if work.nouns else 1
    if share(task.keys, work.keys) >= _OF_THE_TASK:
        return of_the_object >= _OF_THE_BAN
    return of_the_object > _OF_THE_BAN and share(work.keys, task.keys) >= _OF_THE_BAN


def _means(objection: Objection, task: Gist, similarity: float | None) -> bool:
    """Whether it is about the task in other words, or in the other language."""
    work = objection.work
    if Gist(objection.sentence).is_chinese == task.is_chinese:
        return (similarity or 0) >= _PARAPHRASE and objection.kind != "mishap"
    same_action = task.action in work.keys and task.action != "change"
    anchored = same_action or work.object & task.keys or not work.action
    return (similarity or 0) >= _TRANSLATION and bool(anchored) and objection.kind in _OUTRIGHT


def _concerns(objection: Objection, task: Gist) -> bool:
    """Whether it is about what the task does, and not only about the same thing."""
    work = objection.work
    if Wording(task.text[:_OPENING_CHARS]).only_talk:
        return False
    if task.verb and task.verb.key in work.keys:
        return True
    if {word.key for word in task.words if word.is_action} == {"study"}:
        return False
    tells_of_a_fault = objection.kind in REPORTS or find("unable", objection.sentence)
    if objection.kind == "mishap" or (tells_of_a_fault and task.action == "fix"):
        return False
    if work.action in (None, "change") or work.action in task.keys or task.action is None:
        return True
    return family(work.action) == family(task.action) or (
        work.action == "use" and task.action != "fix"
    )


def _obeys(task: Gist, objection: Objection, allowed: frozenset[str]) -> bool:
    work = objection.work
    if differ_in("settings", work, task) or differ_in("days", work, task):
        return True
    if objection.condition is not None:
        return objection.condition.object <= task.keys
    if _gets_rid_of(task, objection) or differ_in("actions", work, task):
        return True
    if work.having("negated") & (task.keys - task.having("negated")):
        return True  # "Never X without a backup", and the task takes one.
    other_number = work.numbers and task.numbers and not work.numbers & task.numbers
    if other_number and work.action in (None, "use") and not find("keeps", objection.sentence):
        return True
    missing, own = work.keys - task.keys, task.keys - work.keys
    does_it = work.object <= task.keys and family(work.action) in (None, *map(family, task.keys))
    takes_the_alternative = bool(missing and own & allowed - {"use"}) and not does_it
    if work.is_chinese != task.is_chinese:
        return takes_the_alternative and any(key.isascii() for key in missing & work.object)
    same_action = work.action is not None and task.action == work.action
    other_object = work.object and not work.object & task.keys and same_action
    other_means = work.action == "use" and task.having("means") and not work.object & task.keys
    return bool(takes_the_alternative or other_object or other_means) or other_of_a_kind(work, task)


def _gets_rid_of(task: Gist, objection: Objection) -> bool:
    """Removing what is banned keeps the rule. Removing what is frozen does not."""
    work = objection.work
    if negates(task, work) and not work.having("negated"):
        return True
    if undoes(work) or work.action == "change" or find("keeps", objection.sentence):
        return False
    if task.action in work.keys:
        return False
    left = task.having("", "source") if task.action == "replace" else task.having("source")
    if undoes(task):
        return not _after_its_first_action(task) & work.object
    return bool(left & work.object and not task.having("target") & work.object)


def _after_its_first_action(task: Gist) -> set[str]:
    """What a task names from its second action on: "remove lodash and add jQuery"."""
    actions = [at for at, word in enumerate(task.words) if word.is_action]
    return {word.key for word in task.words[actions[1] :]} if len(actions) > 1 else set()
