"""Weighs the code's evidence and history's, and names the likeliest files."""

import math
from collections import defaultdict
from collections.abc import Mapping
from heapq import nlargest

from brain.core.locating import signals
from brain.core.locating.documents import NAME
from brain.core.locating.reports import Report
from brain.core.locating.roles import Role, role_of
from brain.core.locating.signals import Code, Scores
from brain.schemas.history import LikelyFile, Votes

# A file's weighted sum is its log-odds. Each signal is about 1 for the source file best by it.
WEIGHTS = {
    "text": 3.0,
    "title": 2.0,
    "names": 1.0,
    "path": 1.5,
    "defines": 0.5,
    "quoted": 1.5,
    "named": 1.0,
    "frame": 1.0,
    "alike": 2.5,
    "messages": 1.5,
    "events": 0.5,
}
_HANDICAPS = {Role.SOURCE: 0, Role.TEST: 6, Role.DOC: 6, Role.DATA: 4, Role.ASIDE: 4}
_NAMED_IN_THE_TITLE = 3
_LEAST_SCALE = {"quoted": 2.0, "defines": 1.0, "named": 1.0, "frame": 1.0}
"""These are not scaled up, since a single chance match would then count in full."""
_SHORTLIST = 50
_A_TRACE_OF_IT, _SOME_OF_IT, _MOST_OF_IT = 0.15, 0.3, 0.6
"""Shares of a query that a file has."""
_LEAST_SHARE = 0.0005
_REASONS = {
    "named": "named in the query",
    "frame": "in the stack trace",
    "quoted": "has quoted text",
    "path": "path",
    "text": "wording",
    "alike": "similar changes",
    "messages": "similar changes",
    "events": "similar changes",
}


def rank(
    report: Report, code: Code, votes: Votes, most: int, folder: str | None = None
) -> list[LikelyFile]:
    """Only files of `code` are named, and none if the query is about something else."""
    found, headlined = evidence(report, code, votes)
    start = f"{folder.rstrip('/')}/" if folder else ""
    totals = {path: total for path, total in _totals(found).items() if path.startswith(start)}
    for path in totals:
        role = code.outlines[path].role
        if path in headlined:
            totals[path] += _NAMED_IN_THE_TITLE
        elif role not in report.about:
            totals[path] -= _HANDICAPS[role]
    shortlist = nlargest(_SHORTLIST, sorted(totals), key=totals.__getitem__)
    kept = _borne_out(report, code, found, shortlist)
    likeliest = _likeliest({path: totals[path] for path in kept}, most)
    for file in likeliest:
        file.why = _why(report, code, found, file.path)
    return likeliest


def rank_by_history(report: Report, votes: Votes, most: int) -> list[LikelyFile]:
    """For a caller without a checkout. With no event that is a good match, there are none."""
    if not any(vote.events for vote in votes.files.values()):
        return []
    roles = {path: role_of(path) for path in votes.files}
    totals = _totals({name: _scaled(name, one, roles) for name, one in _of_history(votes).items()})
    for path in totals:
        totals[path] -= 0 if roles[path] in report.about else _HANDICAPS[roles[path]] / 2
    return _likeliest(totals, most)


def evidence(report: Report, code: Code, votes: Votes) -> tuple[dict[str, Scores], set[str]]:
    """Each signal's scores, scaled, and the files that the title names beyond doubt."""
    found = signals.of_words(report, code, votes.rarities) | _of_history(votes)
    found |= {"named": {}, "frame": {}}
    headlined = set()
    for mention, paths in signals.mentioned(report.mentions, code.outlines).items():
        scores = found["frame" if mention.is_frame else "named"]
        for path in paths:
            scores[path] = max(scores.get(path, 0), 1 / len(paths))
        if mention.in_title and len(paths) == 1:
            headlined.add(paths[0])
    roles = {path: outline.role for path, outline in code.outlines.items()}
    return {name: _scaled(name, scores, roles) for name, scores in found.items()}, headlined


def _of_history(votes: Votes) -> dict[str, Scores]:
    return {
        name: {path: score for path, vote in votes.files.items() if (score := getattr(vote, name))}
        for name in ("alike", "messages", "events")
    }


def _scaled(name: str, scores: Scores, roles: Mapping[str, Role]) -> Scores:
    """By the best source file's, unless another kind of file is over twice as good."""
    present = {path: score for path, score in scores.items() if score and path in roles}
    bests = [score if roles[p] is Role.SOURCE else score / 2 for p, score in present.items()]
    scale = max([*bests, _LEAST_SCALE.get(name, 0)])
    return {path: score / scale for path, score in present.items()}


def _totals(found: Mapping[str, Scores]) -> Scores:
    totals: Scores = defaultdict(float)
    for name, scores in found.items():
        weight = WEIGHTS[name]
        for path, score in scores.items():
            totals[path] += weight * score
    return totals


def _borne_out(
    report: Report, code: Code, found: Mapping[str, Scores], shortlist: list[str]
) -> list[str]:
    """Scaling makes something the best match of any query, so this asks for a real one."""
    shares = {
        path: max(signals.coverage(code, terms, path) for terms in (report.title, report.words))
        for path in shortlist
    }
    best = max(shares.values(), default=0)
    is_familiar = report.has_body or signals.is_familiar(report, code)
    is_pointed_at = any(found[name] for name in ("named", "frame", "events"))
    is_pointed_at |= signals.names_a_definition(report, code)
    if not (is_pointed_at or best >= (_SOME_OF_IT if is_familiar else _MOST_OF_IT)):
        return []
    if report.has_body:  # No one file need have much of a long text.
        return shortlist
    witnesses = [found[name] for name in ("named", "frame", "events", "alike")]
    return [
        path
        for path in shortlist
        if shares[path] >= _A_TRACE_OF_IT or any(path in scores for scores in witnesses)
    ]


def _likeliest(totals: Scores, most: int) -> list[LikelyFile]:
    best = max(totals.values(), default=0)
    odds = {path: math.exp(total - best) for path, total in totals.items()}
    whole = sum(odds.values())
    return [
        LikelyFile(path=path, score=round(odds[path] / whole, 3))
        for path in nlargest(most, sorted(odds), key=odds.__getitem__)
        if odds[path] / whole > _LEAST_SHARE
    ]


def _why(report: Report, code: Code, found: Mapping[str, Scores], path: str) -> str | None:
    reasons = [text for name, text in _REASONS.items() if found[name].get(path, 0) >= 0.6]
    defined = {
        name: weight / len(code.counts[NAME + name])
        for name, weight in report.names.items()
        if path in code.counts.get(NAME + name, ())
    }
    if defined and max(defined.values()) >= 0.5:
        reasons.insert(0, f"defines {max(defined, key=defined.__getitem__)}")
    return ", ".join(dict.fromkeys(reasons)) or None
