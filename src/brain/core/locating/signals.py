"""The code's evidence: how each of a checkout's files matches a report, by several measures."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from brain.core.locating.documents import IN_NAME, IN_PATH, NAME, Outline, without_suffix
from brain.core.locating.reports import Mention, Report

Scores = dict[str, float]
"""By path."""
_STANDS_FOR_ITS_FOLDER = re.compile(r"/(__init__|index|mod)$")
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
    """The files that each may mean, as a path from any machine or as a dotted module."""
    wanted = {part for one in mentions for part in re.split(r"[./]", one.text)}
    endings = defaultdict(list)
    for path in paths if mentions else ():
        folder, _, name = path.rpartition("/")
        if name.partition(".")[0] in wanted or folder.rpartition("/")[2] in wanted:
            steps = path.split("/")
            module = _STANDS_FOR_ITS_FOLDER.sub("", without_suffix(path)).split("/")
            for start in range(len(steps)):
                endings["/" + "/".join(steps[start:])].append(path)
            for start in range(len(module) - 1):
                endings[".".join(module[start:])].append(path)
    found = {one: next(filter(None, map(endings.get, _readings(one))), []) for one in mentions}
    return {mention: files for mention, files in found.items() if files}


def _readings(mention: Mention) -> list[str]:
    """The longest first. A long path that shares only its last step is another package's."""
    steps, parts = mention.text.split("/")[-20:], mention.text.split(".")[:20]
    starts = range(len(steps) if len(steps) <= 2 else len(steps) - 1)
    as_path = ["/" + "/".join(steps[start:]) for start in starts]
    return as_path + [".".join(parts[:end]) for end in range(len(parts), 1, -1)]
