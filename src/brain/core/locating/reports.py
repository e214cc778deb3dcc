"""Reads a query, which may be one line or a whole bug report with its template and logs."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from brain.core.locating.documents import IN_NAME, IN_PATH, NAME, WORD, phrases
from brain.core.locating.roles import Role, asked_about
from brain.core.tokens import terms

_TITLE_CHARS = 300
_HEAD_CHARS, _TAIL_CHARS = 8000, 4000
"""Of a longer text, the middle is searched for paths alone."""
_MOST_TERMS, _MOST_PHRASES, _MOST_MENTIONS = 400, 800, 200
_BOILERPLATE = re.compile(
    r"""<!--(?s:.{0,2000}?)-->
      | ^[ \t]*+(\#{2,}[ ].{0,40}|\*\*.{0,40}\*\*:?)[ \t\r]*+$  # a template's heading
      | ^[-* ]*+[\w .-]{1,30}(:|==|[ ])[ \t]*+(v?\d++\.\d\S*+|None).{0,30}$  # a version
      | https?://\S++""",
    re.MULTILINE | re.VERBOSE,
)
_AS_CODE = re.compile(r"(?<=[.`])\w++|(?<=::)\w++|\b\w++(?=[(`])")
_COMPOUND = re.compile(r"_|.[A-Z]")
_PLAIN_WORD = 0.3
"""How far a word counts as a name, if it is nowhere written as code."""
_PATH = re.compile(r"([\w./\\@-]++)(\", line \d|:\d|\(\d| in \S{1,80}\()?")


class Mention(NamedTuple):
    """What may be a path, on any machine."""

    path: str
    is_frame: bool
    in_title: bool


@dataclass(frozen=True)
class Report:
    title: list[str]
    words: dict[str, float]
    """The weight of each term of the title and the body, less boilerplate."""
    everything: dict[str, float]
    """With the boilerplate, since links and headings do name parts of paths."""
    names: dict[str, float]
    phrases: list[str]
    mentions: list[Mention]
    about: set[Role]
    has_body: bool

    @property
    def asked(self) -> list[str]:
        """The terms to look up among the files'."""
        return [
            *self.words,
            *(IN_NAME + term for term in self.title),
            *(IN_PATH + term for term in self.everything),
            *(NAME + name for name in self.names),
            *self.phrases,
        ]


def read(query: str) -> Report:
    query = query.strip()
    title = query.partition("\n")[0][:_TITLE_CHARS]
    body = whole_body = query[len(title) :]
    if len(body) > _HEAD_CHARS + _TAIL_CHARS:
        body = f"{body[:_HEAD_CHARS]}\n{body[-_TAIL_CHARS:]}"
    text = title + _BOILERPLATE.sub(" ", body)
    as_code = set(_AS_CODE.findall(text))
    names = {
        word: weight * (1 if word in as_code or _COMPOUND.search(word) else _PLAIN_WORD)
        for word, weight in _weighed(WORD.findall(text)).items()
    }
    quotable = dict.fromkeys(phrase for line in text.splitlines() for phrase in phrases(line))
    mentions = [*_mentions(title, in_title=True), *_mentions(whole_body, in_title=False)]
    return Report(
        title=list(dict.fromkeys(terms(title)))[: _MOST_TERMS // 2],
        words=_weighed(terms(text)),
        everything=_weighed(terms(title + body)),
        names=names,
        phrases=_ends(list(quotable), _MOST_PHRASES),
        mentions=mentions,
        about=asked_about(title, has_body=bool(body)),
        has_body=bool(body),
    )


def _weighed(words: list[str]) -> dict[str, float]:
    counts = Counter(words)
    return {word: counts[word] ** 0.5 for word in _ends(list(counts), _MOST_TERMS)}


def _ends(items: list[str], most: int) -> list[str]:
    return items if len(items) <= most else items[: most // 2] + items[-most // 2 :]


def _mentions(text: str, *, in_title: bool) -> list[Mention]:
    found = dict.fromkeys(
        Mention(path, bool(place), in_title)
        for run, place in _PATH.findall(text)
        if "." in (path := run.replace("\\", "/").rstrip("./-")) or "/" in path
    )
    return list(islice(reversed(found), _MOST_MENTIONS))
