"""Reads a question about the past: the time and the file that it asks about, and its subject."""

import re
from datetime import datetime
from typing import NamedTuple

from brain.core.periods import Period, named_period, without_period
from brain.core.tokens import terms

_LONGEST_DATED = 200
"""A longer text is a report, and a date in it is not the time that is asked about."""
_OF_ANY_HISTORY = frozenset(
    terms(
        """happen happened go going went did done work worked change changed commit session turn
        history recent recently latest lately last new show list tell us team everything anything
        all like way file folder code since up wrote written made touch touched edit"""
    )
)
_WHETHER_TRIED = re.compile(
    r"(?i)\s*(?:did|have|has|had)(?:n't)? (?:we|i|you|anyone|anybody|someone) (?:ever |already )?"
    r"(?:try|tried|attempt|attempted)(?: to)? (.+?)(?: (?:before|already|yet))?[?\s]*"
)
"""Its own words are in no commit, and would make an exact match of the rest look partial."""
_PATH = re.compile(r"[\w@-]*[./][\w.@/-]*\w", re.ASCII)
_IN_CHINESE = re.compile(
    "发生|什么|为什么|哪些|改动|修改|变化|提交|历史|最近|我们|这个|这样|文件|代码|工作|[了的做干事有都是改过些吗呢在]"
)


class PastQuestion(NamedTuple):
    subject: str
    """Empty if it asks for whatever happened."""
    period: Period | None
    path: str | None = None
    """If that is all of its subject, as in "why is src/pool.py like this?"."""


def read(query: str, now: datetime) -> PastQuestion:
    if len(query) > _LONGEST_DATED:
        return PastQuestion(query.strip(), None)
    period = named_period(query, now=now)
    rest = without_period(query) if period else query
    if tried := _WHETHER_TRIED.fullmatch(rest):
        rest = tried[1] if _has_subject(tried[1]) else ""
    if not _has_subject(rest):
        return PastQuestion("", period)
    named = _PATH.search(rest)
    if not named or _has_subject(rest.replace(named[0], " ")):
        return PastQuestion(rest.strip(), period)
    return PastQuestion(rest.strip(), period, named[0].removeprefix("./"))


def _has_subject(text: str) -> bool:
    return not _OF_ANY_HISTORY.issuperset(terms(_IN_CHINESE.sub(" ", text)))
