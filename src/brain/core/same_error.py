"""Whether two failures are the same error, though their paths, places, times and ids differ.

The marks are stored: a change to what this module yields needs the turns to be learned again.
"""

import hashlib
import re

from brain.core.error_lines import is_report

_PATH_CHAR = r"[^\s'\"`:,;()\[\]<>]"
_ABSOLUTE = rf"(?<![\w./:@-])(?:file://|~|[A-Za-z]:)?/(?!/){_PATH_CHAR}+"
_NUMBER = "0"
_CHANGING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\+", "/"),
        (r"^[EWF]\d{4} ", ""),
        (r"^(?:E +|(?:/\S*/)?-?(?:ba|z|da)?sh: (?:eval: )?(?:line )?(?:\d+: )?)+", ""),
        (r"\d{4}[-/]\d\d[-/]\d\d(?:[T _]\d\d[:_-]\d\d[\d:_.,]*(?:Z|[+-]\d\d:?\d\d)?)?", ""),
        (
            r"\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?(?:[A-Z][a-z]{2} +\d+ )?\d\d?:\d\d:[\d.,]+",
            "",
        ),
        (r"\b(?:\d{1,3}(?:\.\d{1,3}){3}|localhost)\b|\[?::1\b\]?", "host"),
        # Where it happened: a source file with a line, or a folder.
        (rf"(?<![^\s(\[]){_PATH_CHAR}+\.[A-Za-z]+(?::\d+:\d+|\(\d+,\d+\)|:\[\d+,\d+\])", ""),
        (rf"(?<![^\s(\[])(?:{_PATH_CHAR}*/{_PATH_CHAR}+|[\w-]+)\.[A-Za-z]+:\d+\b", ""),
        (rf"\b(?:from|in|at|under|inside) ['\"`]?{_ABSOLUTE}", ""),
        (r"(?<![\w.])/(?:private/)?(?:tmp|var/folders/\S+)/(?:tmp|cc)\w+(?![\w/])", "temporary"),
        (_ABSOLUTE, lambda path: path[0].rstrip("/.").rpartition("/")[2]),
        (r"(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b0x[0-9a-f]+", _NUMBER),
        (r"(?i)(?<![a-z0-9])(?=[a-f]*\d)[0-9a-f]{6,}(?![a-z0-9])", _NUMBER),
        (r"(?<![A-Za-z0-9])(?:[A-Za-z]*\d+[A-Za-z]+\d[A-Za-z0-9]*|tmp\w{6,8}\b)", _NUMBER),
        (r"(?i)\b((?:id|request|trace|job|run|session)[=:# _-]+)[\w-]*\d[\w-]*", r"\1"),
        (r"\b\d[\d.]* ?(?:[mnµ]?s|m|h|sec|seconds?|minutes?|[kKMG]i?B|bytes)\b", _NUMBER),
    )
]
# A status, an error's code and a version tell errors apart. No other number does.
_TELLING_NUMBER = (
    r"(?i:\b(?:status|http|code|errno|error|signal|returned|response)\W{1,3}\d{1,5}\b(?! -))"
    r"|\b[45]\d\d \(?[A-Z][a-z]|(?<![\w.])\d+(?:\.\d+){2}\b|[=@^~><]=?\d+\.\d+"
)
_ANY_NUMBER = re.compile(rf"({_TELLING_NUMBER})|(?<![A-Za-z0-9_])\d+(?:\.\d+)?(?![A-Za-z0-9_])")
_WORD = re.compile(r"[\u3400-\u9fff]|\w+")
_SAYS_NOTHING = frozenset(
    """error fatal failed fail failure exception assert assertionerror assertion true false none
    expected received got but to be is not equal line npm err the a an""".split()  # noqa: SIM905
)


def _gist(line: str) -> str:
    for pattern, replacement in _CHANGING:
        line = pattern.sub(replacement, line)
    line = _ANY_NUMBER.sub(lambda number: number[1] or _NUMBER, line)
    return " ".join(word for word in _WORD.findall(line.casefold()) if word != _NUMBER)


def _gists(error: str) -> dict[str, bool]:
    """Of each line, with whether a tool reported it as an error."""
    return {gist: is_report(line) for line in error.splitlines() if (gist := _gist(line))}


def _is_telling(gist: str) -> bool:
    return not _SAYS_NOTHING.issuperset(gist.split())


def error_marks(error: str) -> list[str]:
    """Two errors that are the same share one of these. An error is its `error_lines`, joined."""
    telling = filter(_is_telling, _gists(error))
    return [f"!{hashlib.sha256(gist.encode()).hexdigest()[:16]}" for gist in telling]


def is_same_error(one: str, other: str) -> bool:
    """One may have more lines, as when two tests fail. Not if each has a line of its own."""
    fewer, more = sorted((_gists(one), _gists(other)), key=len)
    if not fewer.keys() <= more.keys():
        return False
    telling = [gist for gist in fewer if _is_telling(gist)]
    return any(fewer[gist] or not any(more.values()) for gist in telling)
