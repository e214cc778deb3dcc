"""The terms by which a file is found, in any language and without a parser.

They are stored: a change to what this module or `roles` yields must raise `VERSION`.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from brain.core.locating.roles import Role, role_of
from brain.core.tokens import terms

VERSION = 1
MOST_BYTES = 1_000_000
# A term of the text has no prefix. These start the others.
IN_PATH, IN_NAME, NAME, PHRASE = "/", "+", "=", '"'

WORD = re.compile(r"\w+")
_LONGEST_WORD = 80
_MEAN_LINE_OF_A_MACHINE = 300
_PHRASE_WORDS = 3
_MOST_PHRASES = 5000
_QUOTED = re.compile(r""""([^"\n]{12,300}+)"|'([^'\n]{12,300}+)'|`([^`\n]{12,300}+)`""")
_LETTERS = re.compile(r"[^\W\d]{2,}")
_DEFINITION = re.compile(
    r"""^[ \t]*+(?:[\w()]++[ \t]++){0,4}?  # after a keyword, and perhaps Go's receiver
        (?:def|defp|defmodule|class|fn|fun|func|function|sub|struct|enum|trait|interface|type
          |module|record|object|protocol|\#[ ]*+define)
        [ \t*]++(?:\([^)\n]{0,100}+\)[ ]*+)?(?:self\.)?(\w++)
      | ^(?:export[ ]++)?(?:(?:const|let|var)[ ]++)?(\w++)[ ]*+(?::[^=\n]{0,100}+)?=[^=]  # a global
      | ^[ \t]*+(?:[\w<>\[\],:?]++[ \t*&]++){0,6}(?:\w++::)?  # a function, as C or Java writes it
        (?!(?:if|for|while|switch|catch|return|function)\b)
        (\w++)[ ]?\([^;(){}]{0,300}+\)[\w ,:<>\[\]]{0,80}+\s{0,20}+\{""",
    re.MULTILINE | re.VERBOSE,
)


class Outline(NamedTuple):
    """What ranking needs of a file besides its terms. The lengths are in terms."""

    role: Role
    length: int
    names_length: int
    path_length: int


class Document(NamedTuple):
    outline: Outline
    counts: dict[str, int]


def document(path: str, content: bytes) -> Document:
    """What is binary, minified or huge is known by its path alone."""
    role, text = role_of(path), _readable(content)
    words: dict[str, int] = {}
    for word, count in Counter(WORD.findall(text)).items():
        for term in _terms_of(word):
            words[term] = words.get(term, 0) + count
    is_code = role not in (Role.DOC, Role.DATA)
    names = {"".join(found) for found in _DEFINITION.findall(text)} if is_code else set()
    in_names = Counter(IN_NAME + term for name in names for term in _terms_of(name))
    in_path = Counter(IN_PATH + term for term in terms(_without_suffix(path)))
    whole = {NAME + name for name in names if len(name) <= _LONGEST_WORD}
    if role is Role.SOURCE:
        quoted = ("".join(found) for found in _QUOTED.findall(text)[:_MOST_PHRASES])
        whole.update(phrase for one in quoted if " " in one for phrase in phrases(one))
    outline = Outline(role, sum(words.values()), in_names.total(), in_path.total())
    return Document(outline, {**words, **in_names, **in_path, **dict.fromkeys(whole, 1)})


def phrases(line: str) -> Iterator[str]:
    """Runs of words, by which a message is traced to the string that it came from."""
    words = _LETTERS.findall(line.lower())
    for start in range(len(words) - _PHRASE_WORDS + 1):
        yield PHRASE + " ".join(words[start : start + _PHRASE_WORDS])


def _without_suffix(path: str) -> str:
    folder, slash, name = path.rpartition("/")
    return folder + slash + (name.rpartition(".")[0] or name)


def _readable(content: bytes) -> str:
    has_lines = len(content) <= _MEAN_LINE_OF_A_MACHINE * (content.count(b"\n") + 10)
    is_text = has_lines and len(content) <= MOST_BYTES and b"\0" not in content[:8000]
    return content.decode(errors="replace") if is_text else ""


@lru_cache(maxsize=65_536)
def _terms_of(word: str) -> tuple[str, ...]:
    is_data = word.isdigit() or (len(word) > _LONGEST_WORD and word.isascii())
    return () if is_data else tuple(terms(word))
