"""Reduces a description of work to the words that matter, so that two can be compared."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

from brain.core.judgement.data import table
from brain.core.tokens import CJK, terms

_TOKEN = re.compile(
    rf"(?P<han>[{CJK}])|v?\d+(?:\.\d+)*(?![a-z])|(?:(?![{CJK}])\w)+(?:'t)?|[,;:!?。\n]|\.(?![\w/])",
    re.IGNORECASE,
)
_HAN = re.compile(f"[{CJK}]")
_NUMBER = re.compile(r"v?(\d[\d.]*)")
_SWITCHED = re.compile(r"\b(?:turn|switch|toggl)\w{0,3} ((?:(?!to )\S+ ){0,4}?)(on|off)\b", re.I)
_LONGEST_PHRASE = 5
_FILLER = "filler"
_ARTICLES = ("the", "a", "an", "our", "any")
_ROLE_ENDS = ("at", "in", "is", "are", "was", "were", "has", "had", "and", "when", "while")


@dataclass(frozen=True)
class Word:
    key: str
    """Its entry in vocabulary.toml, else its stem or its Chinese character."""
    text: str
    role: str
    """One of the vocabulary's roles, or empty."""
    phrase: int
    """The same for nouns that stand side by side, as in "the orders table"."""
    is_action: bool


class Gist:
    def __init__(self, text: str) -> None:
        self.text = text
        self.words = list(_words(text))
        self.keys = frozenset(word.key for word in self.words)
        self.nouns = frozenset(word.key for word in self.words if not word.is_action)

    def having(self, *roles: str) -> frozenset[str]:
        return frozenset(w.key for w in self.words if w.role in roles and not w.is_action)

    @cached_property
    def is_chinese(self) -> bool:
        return bool(_HAN.search(self.text))

    @cached_property
    def verb(self) -> Word | None:
        """What is done. An English task starts with it, and a Chinese one may end with it."""
        asserted = [word for word in self.words if word.role != "negated"]
        if not self.is_chinese:
            return next(iter(asserted), None)
        actions = [word for word in asserted if word.is_action]
        return next((word for word in actions if word.key != "use"), next(iter(actions), None))

    @property
    def action(self) -> str | None:
        """The verb, if the vocabulary knows it."""
        return self.verb.key if self.verb and self.verb.is_action else None

    @cached_property
    def object(self) -> frozenset[str]:
        """The first nouns that stand together."""
        nouns = [word for word in self.words if not word.is_action]
        return frozenset(word.key for word in nouns if word.phrase == nouns[0].phrase)

    @cached_property
    def numbers(self) -> frozenset[str]:
        return frozenset(key for key in self.keys if _NUMBER.fullmatch(key))


def weight(keys: Iterable[str]) -> float:
    """A count of words. Two Chinese characters make one."""
    return sum(0.5 if _HAN.match(key) else 1 for key in keys)


def share(keys: frozenset[str], within: frozenset[str]) -> float:
    return weight(keys & within) / weight(keys) if keys else 0.0


def family(action: str | None) -> str | None:
    families: dict[str, list[str]] = table("vocabulary")["families"]
    return next((name for name, members in families.items() if action in members), action)


def _words(text: str) -> Iterator[Word]:
    text = _SWITCHED.sub(_as_one_verb, unicodedata.normalize("NFKC", text).replace("’", "'"))
    vocabulary = table("vocabulary")
    role, phrase, last = "", 0, ""
    for token, entry in _entries([match[0] for match in _TOKEN.finditer(text)]):
        keys = [] if entry == _FILLER else [entry] if entry else _keys(token, first=not last)
        is_action = entry in vocabulary["actions"] and last not in _ARTICLES
        other_script = bool(_HAN.match(token)) != bool(_HAN.match(last))
        if not keys or is_action or other_script or entry in vocabulary["roles"]:
            phrase += 1
        by_doing, last = last == "by", token.lower()
        if entry in vocabulary["roles"]:
            role = role if role == "negated" else entry
        elif last in _ROLE_ENDS or not (last[0].isalnum() or last[0] == "_"):
            role = ""
        else:
            yield from (Word(key, last, role, phrase, is_action) for key in keys)
            if is_action and role != "negated" and not by_doing:
                role = "means" if entry == "use" else "" if role == "means" else role


def _as_one_verb(switched: re.Match[str]) -> str:
    """Makes "disable dark mode" of "turn dark mode off"."""
    return f"{'enable' if switched[2].lower() == 'on' else 'disable'} {switched[1]}"


def _keys(token: str, *, first: bool) -> list[str]:
    if number := _NUMBER.fullmatch(token.lower()):
        return [number[1]]
    return ["a"] if token == "A" and not first else terms(token)  # "Service A" is no article.


def _entries(tokens: list[str]) -> Iterator[tuple[str, str]]:
    """The tokens, joined where they make a phrase of the vocabulary, each with its entry or ""."""
    exact, inflected = _lookup()
    lower, at = [token.lower() for token in tokens], 0
    while at < len(tokens):
        is_han = _HAN.match(tokens[at])
        for size in range(_LONGEST_PHRASE if is_han else 2, 0, -1):
            phrase = ("" if is_han else " ").join(lower[at : at + size])
            entry = exact.get(phrase) or ("" if is_han else inflected.get(_stemmed(phrase), ""))
            if entry:
                break
        yield (phrase if entry else tokens[at]), entry
        at += size


@lru_cache(maxsize=8192)
def _stemmed(phrase: str) -> str:
    head, space, rest = phrase.partition(" ")
    return "".join(terms(head)[-1:]) + space + rest


@cache
def _lookup() -> tuple[dict[str, str], dict[str, str]]:
    """Entries by a word as it is written, and by an action's stem."""
    vocabulary = table("vocabulary")

    def entries(lists: dict[str, str]) -> dict[str, str]:
        return {word.strip(): name for name, words in lists.items() for word in words.split(",")}

    actions, things = entries(vocabulary["actions"]), entries(vocabulary["things"])
    plurals = {f"{word}s": name for word, name in things.items()}
    others = entries(vocabulary["roles"] | {_FILLER: vocabulary[_FILLER]})
    stems = {_stemmed(word): name for word, name in actions.items() if word.isascii()}
    return actions | plurals | things | others, stems
