"""Reads a short memory as a claim: what it is about, the values it gives, and what it rules out."""

import re
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from brain.core.judgement.data import table
from brain.core.judgement.gist import Gist
from brain.core.review.wording import first_statement, plainly
from brain.core.tokens import CJK, STOP_WORDS

_NUMBER = re.compile(r"(?<![A-Za-z0-9_./#-])v?(\d+(?:[.:,]\d+)*)(?![\d_/-])")
_BEFORE_A_VALUE = re.compile(
    r"(?:\b(?:is|are|be|to|at|of|after|every|within|for|under|over|than|most|least|now|has|have"
    r"|uses?|keeps?|allows?|holds?|retry|retries|port|version|size|timeout|limit|ttl|max|maximum)"
    r"|[=:是为到成]|大小|端口|版本|超时|上限|最多|保留|重试|每)\s*$",
    re.I,
)
_UNIT = re.compile(
    r"\s*(%|ms|s|m|h|[kmgt]i?b|sec|second|min|minute|hour|day|week|month|year|time|char|character"
    r"|am|pm|毫秒|秒|分钟|小时|天|周|个月|年|次|个|条|点|人|行)s?(?![a-z])",
    re.I,
)
_SECONDS = {"ms": 0.001, "毫秒": 0.001, "s": 1, "sec": 1, "second": 1, "秒": 1}
_SECONDS |= {"min": 60, "minute": 60, "分钟": 60, "h": 3600, "hour": 3600, "小时": 3600}
_SECONDS |= {"day": 86400, "天": 86400, "week": 604800, "周": 604800}
_SECONDS |= {"month": 2592000, "个月": 2592000, "year": 31536000, "年": 31536000}
_COUNTS = ("time", "char", "character", "次", "个", "条")
_EVENT = re.compile(
    r"^\W*(?!need|speed|embed|feed|seed|red\b)[a-z]+ed (?:the|a|an|version|to|v?\d)"
    r"|\b(?:was|were|took)\b|了",
    re.I,
)
_COPULA = re.compile(r"\b(?:is|are|defaults to)\b|=|[是为]", re.I)
_NAME = re.compile(r"(?<=[a-z,] )[A-Z]\w*|\b[A-Za-z]+[-#]?\d\w*")
_LATIN = re.compile(r"[A-Za-z]\w*", re.ASCII)
_CLAUSE_END = re.compile(r"[,;。]|\. | but ")
_LEFT_BEHIND = re.compile(
    r"(?:\bfrom |从)[^,;]{1,30}?(?: to |到)|\b(?:replac\w+|drop\w*) \S+|\S+ is (?:dropped|removed)",
    re.I,
)
_PLACES = frozenset(
    {"production", "staging", "testing", "development", "canary", "test", "replica"}
    | {"frontend", "backend", "ios", "android", "linux", "windows", "macos"}
)
_WORD = re.compile(rf"[{CJK}]|[^\W{CJK}]+")


class Kind(NamedTuple):
    """Things of which a project chooses one."""

    words: frozenset[str]
    choices: dict[str, str]
    """Each spelling, and the choice that it names."""
    is_server: bool
    """Whether its members hold data, and so can do the job of another such kind."""


@cache
def kinds() -> list[Kind]:
    found = []
    servers = table("rivals")["servers"]
    for line in (*servers, *table("rivals")["kinds"]):
        words, choices = line.split("|")
        spellings = (choice.strip().split("/") for choice in choices.split(","))
        named = {one: same[0] for same in spellings for one in same}
        found.append(Kind(_keys_of(words), named, line in servers))
    return found


@cache
def listed(name: str) -> frozenset[str]:
    return _keys_of(table("rivals")[name])


def _keys_of(words: str) -> frozenset[str]:
    return Gist(", ".join(words.split())).keys


@cache
def _any_choice() -> re.Pattern[str]:
    names = sorted({name for kind in kinds() for name in kind.choices}, key=len, reverse=True)
    # In lower case, "go" and "rest" are plain words.
    spelt = ({"go": "(?-i:Go)", "rest": "(?-i:REST)"}.get(n, re.escape(n)) for n in names)
    return re.compile(rf"(?<![a-z0-9_./-])(?:{'|'.join(spelt)})(?![a-z0-9_/]|\.\w)", re.I)


class Claim:
    def __init__(self, content: str, topic: str | None) -> None:
        self.topic = topic
        body = content.removeprefix(f"{topic}: ") if topic else content
        self._said, self.body = body, plainly(body)
        self.values: dict[str, set[str]] = {}
        """By unit, the numbers that say how much."""
        self.labels: set[str] = set()
        """The numbers that say which, as in "worker 12"."""
        self.gist = Gist(self._without_values(self.body))
        self.topic_keys = Gist(topic or "").keys
        self.keys = self.gist.keys | self.topic_keys
        self.negated = frozenset(word.key for word in self.gist.words if word.role == "negated")
        self.is_event = bool(_EVENT.search(self.body)) and not topic

    def _without_values(self, text: str) -> str:
        rest, at = [], 0
        for match in _NUMBER.finditer(text):
            before, number = text[: match.start()], match[1].replace(",", "")
            unit = _UNIT.match(text, match.end())
            decided = self.topic and number not in self.topic
            if not (unit or "." in number or decided or _BEFORE_A_VALUE.search(before)):
                self.labels.add(number)
                continue
            name = unit[1].lower() if unit else ""
            if name in _SECONDS and re.fullmatch(r"\d+(\.\d+)?", number):
                name, number = "s", f"{float(number) * _SECONDS[name]:g}"
            self.values.setdefault("" if name in _COUNTS else name, set()).add(number)
            rest.append(text[at : match.start()])
            at = unit.end() if unit else match.end()
        return " ".join([*rest, text[at:]])

    @property
    def lead(self) -> "Claim":
        """Of a decision, its first statement alone."""
        return self._shorter_lead or self

    @cached_property
    def _shorter_lead(self) -> "Claim | None":
        # Never `self`: a claim that holds itself is not freed when it leaves the cache.
        first = first_statement(self._said)
        return Claim(first, self.topic) if self.topic and first != self._said.strip() else None

    def has(self, kind: Kind) -> bool:
        return not kind.choices.keys().isdisjoint(self.chosen)

    @cached_property
    def places(self) -> frozenset[str]:
        """Where it holds. What is said of one place says nothing of another."""
        return (self.keys & _PLACES).difference(*self.chosen.values())

    @cached_property
    def subject(self) -> frozenset[str]:
        """The keys of its text that say something."""
        return self.gist.keys - listed("general")

    @cached_property
    def spelling(self) -> list[str]:
        return _WORD.findall(self.body.casefold())

    @cached_property
    def frame(self) -> list[str]:
        """Its small words in order, which two notes from one template have in common."""
        return [word if word in STOP_WORDS else "" for word in self.spelling]

    @cached_property
    def plain(self) -> str:
        """Its words without any negation."""
        return " ".join(word.text for word in self.gist.words)

    @cached_property
    def names(self) -> set[str]:
        """Words with a capital or a digit inside a sentence, and Latin ones in Chinese."""
        found = (_LATIN if self.gist.is_chinese else _NAME).findall(self.gist.text)
        return {key for name in found for key in Gist(name).keys}

    @cached_property
    def ban(self) -> frozenset[str]:
        """The keys of its first clause with a negation, which is what it rules out."""
        for clause in map(Gist, _CLAUSE_END.split(self.gist.text)):
            if any(word.role == "negated" for word in clause.words):
                return clause.keys - {"use", "required"}
        return frozenset()

    @cached_property
    def chosen(self) -> dict[str, frozenset[str]]:
        """The known products and conventions that it names and does not rule out, with keys."""
        named = {name.lower(): Gist(name).keys for name in _any_choice().findall(self.body)}
        left = self.negated | Gist(" ".join(_LEFT_BEHIND.findall(self.body))).keys
        return {name: keys for name, keys in named.items() if not keys & left}

    @cached_property
    def definition(self) -> tuple[frozenset[str], frozenset[str]] | None:
        """The two sides of "the log level is debug"."""
        subject, *rest = _COPULA.split(self.body, maxsplit=1)
        words = Gist(subject).words
        if not (rest and words and words[-1].key in listed("attributes")):
            return None
        return frozenset(word.key for word in words), Gist(rest[0]).keys


@lru_cache(maxsize=1200)  # 12 KB each. A new decision is compared with up to 1000 others.
def claim_of(content: str, topic: str | None) -> Claim:
    return Claim(content, topic)
