"""Which of a file's definitions or keys a memory's text names."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache
from itertools import islice
from typing import NamedTuple

_CJK = "\u2e80-\ud7ff\uf900-\ufaff\uff00-\uffef"
_WORD = rf"(?:[^\W{_CJK}]|\$)+"
_NAME = re.compile(rf"{_WORD}(?:(?:\.#?|::|#|->|-|/|\[\d*\]\.){_WORD})*")
_SEPARATOR = re.compile(r"\[\d*\]\.|\.#?|::|#|->")
_QUOTED = re.compile(r"`+[^`]+`+")
_QUOTED_OR_BARE = re.compile(rf'[`"]([^`"\n]+)[`"]|[^\s`"\'(){_CJK}]+(?<![.,;:!?])')
_PLAIN_KEY = re.compile(r"[\w$.-]+", re.ASCII)
_CODE_SHAPED = re.compile(r"[_$.:#>]|[a-z0-9][A-Z]|[A-Z]{2}[a-z]|[a-z]\d|^[A-Z\d]{3,}$")
_KIND = (
    "(?:function|func|fn|def|method|class|struct|enum|trait|interface|type|constant|const|macro"
    "|variable|field|property|key|setting|option|section|table|job|service|script|component)"
)
_AFTER_KIND = re.compile(rf"(?i)(?:\b{_KIND} |[{_CJK}] ?)$")
_BEFORE_KIND = re.compile(rf"\(|[\"'\]]| ?=| {_KIND}\b| ?[{_CJK}]")
_VERB = re.compile(r"[a-z]+s (?:an?|the)\b")
"""As in "the deploy job needs a token", which names no key `needs`."""
_STARTS_SENTENCE = re.compile(r"(?:^|[.!?:;\n-])\s*$")
_AS_SUBJECT = re.compile(r":| (?:[a-z]+s|must|should|can|cannot|will|may|never|only|always|in)\b")
_CALLED = re.compile(r"(?i)\b(?:call(?:s|ing)?|invok(?:es?|ing)|overrid(?:es?|ing)) $")
_AS_CODE = re.compile(
    r" (?:returns|raises|throws|panics|calls|takes|accepts|yields|defaults)\b"
    r"|:? (?:(?:is|of|to|at|set|must|be|stay|stays) )*(?:\d|true\b|false\b)"
)
_MOST_NAMES = 300

Lookup = Callable[[str], Mapping[str, str]]
"""From a last name to the definitions that have it: each full name, and its fingerprint."""


class _Mention(NamedTuple):
    parts: list[str]
    is_certain: bool
    """Whether it is written as code. If not, only its place in the sentence suggests a name."""


def named_in(text: str, lookup: Lookup, file_names: Collection[str] = ()) -> dict[str, str]:
    """An ordinary word counts only where it is used as a name, and if nothing surer is named."""
    lookup = cache(lookup)
    words = {*re.findall(_WORD, text), *_NAME.findall(text)}
    found, text = _odd_keys(text, lookup, words)
    mentions = list(_mentions(text, file_names))[:_MOST_NAMES]
    for certain in (True, False):
        for mention in (m for m in mentions if m.is_certain == certain):
            found |= _resolve(mention.parts, lookup, words)
        if found:  # "`get` of `Cache`" is about the method.
            return {n: f for n, f in found.items() if not any(o.startswith(f"{n}.") for o in found)}
    return {}


def _odd_keys(text: str, lookup: Lookup, words: Collection[str]) -> tuple[dict[str, str], str]:
    """Keys that are no identifiers, as `test:e2e` and `@acme/ui`, and the text without them."""
    found: dict[str, str] = {}
    odd = (m for m in _QUOTED_OR_BARE.finditer(text) if not _PLAIN_KEY.fullmatch(m[1] or m[0]))
    for match in islice(odd, _MOST_NAMES):
        parts = (match[1] or match[0]).split(".")
        is_odd = any(map(str.isalnum, parts[-1])) and not _PLAIN_KEY.fullmatch(parts[-1])
        if is_odd and lookup(parts[-1]):
            found |= _resolve(parts, lookup, words)
            text = text[: match.start()] + " " * len(match[0]) + text[match.end() :]
    return found, text


def _mentions(text: str, file_names: Collection[str]) -> Iterator[_Mention]:
    quoted = {at for span in _QUOTED.finditer(text) for at in range(*span.span())}
    modules = {file.partition(".")[0] for file in file_names}
    seen: set[tuple[str, bool]] = set()
    for found in _NAME.finditer(text):
        name, start, end = found[0], found.start(), found.end()
        for file in file_names:  # As in `src/cache.py::get`.
            name = re.sub(rf"^(.*/)?{re.escape(file)}(::|#|$)", "", name) if file in name else name
        before, after = text[max(0, start - 20) : start], text[end : end + 40]
        certain = bool(
            start in quoted
            or _CODE_SHAPED.search(name)
            or (_AFTER_KIND.search(before) and not _VERB.match(text, start))
            or _BEFORE_KIND.match(after)
        )
        is_module = start not in quoted and name in modules and not after.startswith("(")
        if _STARTS_SENTENCE.search(before):
            likely = bool(_AS_SUBJECT.match(after))
        else:
            likely = name[:1].isupper()
        likely = likely or "-" in name or bool(_AS_CODE.match(after) or _CALLED.search(before))
        if is_module:  # "`load` in user_cache" is not about a function `user_cache`.
            certain, likely = False, certain or likely
        if name and (certain or likely) and (name, certain) not in seen:
            seen.add((name, certain))
            yield _Mention(_SEPARATOR.split(name), certain)
            if certain:  # As in "read_all/write_all" and "max_age-based".
                pieces = re.split("/|-(?!>)", name)
                for piece in pieces if len(pieces) > 1 else ():
                    if _CODE_SHAPED.search(piece):
                        yield _Mention(_SEPARATOR.split(piece), True)


def _resolve(parts: list[str], lookup: Lookup, words: Collection[str]) -> dict[str, str]:
    """Among namesakes, those whose owners are written before the name, or else in the text."""
    for end in range(len(parts), 0, -1):
        if found := lookup(parts[end - 1]):
            fits = {full: _fit(full.split("."), parts[:end], words) for full in found}
            best = max(fits.values())
            return {full: found[full] for full, fit in fits.items() if fit == best}
    return {}


def _fit(full: list[str], written: list[str], words: Collection[str]) -> tuple[int, bool, int]:
    shared = 1
    while shared < min(len(full), len(written)) and full[-shared - 1] == written[-shared - 1]:
        shared += 1
    return shared, 1 < shared == len(full), sum(owner in words for owner in full[:-1])
