"""The code's evidence: how each of a checkout's files matches a report, by several measures."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from brain.core.locating.documents import IN_NAME, IN_PATH, NAME, Outline
from brain.core.locating.reports import Mention, Report
from brain.core.locating.roles import Role

Scores = dict[str, float]
"""By path."""
_MOST_STEPS = 10
_TERMS_OF_LARGE_CODE, _KNOWN_SHARE = 50_000, 0.75
_FEWEST_FILES = 20
"""Among fewer, no word can prove rare."""


@dataclass
class Code:
    """A checkout's files, and where a report's terms occur in them."""

    outlines: dict[str, Outline] = field(default_factory=dict)
    counts: dict[str, dict[str, int]] = field(default_factory=dict)
    """By term, then by path. A term that is too common to be worth reading is left out."""
    unread: int = 0
    """Files that there was no time to index. Their outlines are empty."""

    def rarity(self, term: str) -> float:
        if term not in self.counts:
            return 0
        found, files = len(self.counts[term]), max(len(self.outlines), _FEWEST_FILES)
        return math.log(1 + (files - found + 0.5) / (found + 0.5))


def of_words(report: Report, code: Code, in_history: Mapping[str, float]) -> dict[str, Scores]:
    """`in_history` has terms' rarities in commit messages, which tell prose from subject matter."""
    rarest = max(in_history.values(), default=1)
    words = {
        term: weight * (1 + 2 * in_history.get(term, rarest) / rarest)
        for term, weight in report.words.items()
    }
    title = {term: words.get(term, 1) / report.words.get(term, 1) for term in report.title}
    outlines = code.outlines.items()
    text = _dampings({path: one.length for path, one in outlines}, 3, 0.75)
    names = _dampings({path: one.names_length for path, one in outlines}, 1.2, 0.5)
    paths = _dampings({path: one.path_length for path, one in outlines}, 1.2, 0.75)
    return {
        "text": _bm25(code, words, "", text),
        "title": _bm25(code, title, "", text),
        "names": _bm25(code, dict.fromkeys(title, 1), IN_NAME, names),
        "path": _bm25(code, report.everything, IN_PATH, paths),
        "defines": _shared(code, {NAME + name: n for name, n in report.names.items()}),
        "quoted": _shared(code, dict.fromkeys(report.phrases, 1)),
    }


def coverage(code: Code, wanted: Iterable[str], path: str) -> float:
    """The share of the terms, by rarity, that a file has in its text or its path."""
    found = whole = 0.0
    for term in wanted:
        whole += (rarity := code.rarity(term))
        if any(path in code.counts.get(prefix + term, ()) for prefix in ("", IN_PATH)):
            found += rarity
    return found / whole if whole else 0


def is_familiar(report: Report, code: Code) -> bool:
    """Large code has some of any query's words by chance, and nearly all of one about it."""

    def is_known(term: str) -> bool:
        if term.isdigit() or term not in code.counts:  # Not indexed, or too common to be read.
            return True
        return any(code.outlines[path].role is Role.SOURCE for path in code.counts[term])

    size = sum(one.length for one in code.outlines.values() if one.role is Role.SOURCE)
    known = sum(map(is_known, report.title))
    return size < _TERMS_OF_LARGE_CODE or known >= _KNOWN_SHARE * len(report.title)


def names_a_definition(report: Report, code: Code) -> bool:
    """By a word that is written as code."""
    return any(code.counts.get(NAME + name) for name, weight in report.names.items() if weight >= 1)


def _dampings(lengths: Mapping[str, int], k1: float, b: float) -> Scores:
    mean = fmean([length for length in lengths.values() if length] or [1])
    return {path: k1 * (1 - b + b * length / mean) for path, length in lengths.items()}


def _bm25(code: Code, weights: Mapping[str, float], prefix: str, dampings: Scores) -> Scores:
    scores: Scores = defaultdict(float)
    for term, asked in weights.items():
        weight = asked * code.rarity(prefix + term)
        for path, count in code.counts.get(prefix + term, {}).items():
            scores[path] += weight * count / (count + dampings[path])
    return scores


def _shared(code: Code, weights: Mapping[str, float]) -> Scores:
    """Each term's weight is divided among the files that have it."""
    scores: Scores = defaultdict(float)
    for term, weight in weights.items():
        for path in (having := code.counts.get(term, {})):
            scores[path] += weight / len(having)
    return {path: score**0.5 for path, score in scores.items()}


def mentioned(mentions: Sequence[Mention], paths: Iterable[str]) -> dict[Mention, list[str]]:
    """The files that each may mean: those that share the longest ending with it."""
    namesakes: dict[str, list[str]] = {one.path.rpartition("/")[2]: [] for one in mentions}
    for path in paths if mentions else ():
        if (name := path.rpartition("/")[2]) in namesakes:
            namesakes[name].append(path)
    found = {}
    for mention in mentions:
        steps = mention.path.split("/")[-_MOST_STEPS:]
        # A long path that shares only its last step is another package's.
        for start in range(len(steps) if len(steps) <= 2 else len(steps) - 1):
            ending = "/" + "/".join(steps[start:])
            if files := [path for path in namesakes[steps[-1]] if f"/{path}".endswith(ending)]:
                found[mention] = files
                break
    return found
