"""The block of properties at the top of a note.

Every value is read as text, so `title: No` and `version: 1.10` stay as they were written. Claude
Code, Cursor and brain v1.2.0 leave values unquoted that YAML needs quoted (`globs: *.ts`), so a
value that YAML refuses, or would cut short, is quoted and read again.
"""

import json
import re
import tomllib
from contextlib import suppress
from textwrap import dedent
from typing import Any

import yaml

from brain.schemas.fields import Json

_MAX_CHARS = 100_000
_MAX_GROWTH = 20
"""Aliases can make a few lines stand for millions of values."""
_YAML_BLOCK = re.compile(r"\s*^---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_TOML_BLOCK = re.compile(r"\s*^\+\+\+[ \t]*\n(.*?)^\+\+\+[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_KEY = r"""["']?(\w[^:\n"']{0,80}?)["']?[ \t]*:(?!\S)|([a-z][\w-]{0,80}):(?!//)"""
_ENTRY_START = re.compile(rf"^(?:{_KEY})", re.MULTILINE)
_PROSE = re.compile(rf"^[ \t]*\n(?![-#\s\]}}]|{_KEY}).", re.MULTILINE)
_VALUE = re.compile(r"^( *(?:- |\w[^:\n]{0,80}: )) *(\S.*)$", re.MULTILINE)
_CUT_SHORT = re.compile(
    r"""^(?: *(?:- |\w[^:\n]{0,80}: ) *(?:[!#]\S|[^"'\s#].* #\S)|description: [^"'|>].* #)""",
    re.MULTILINE,
)
"""Valid YAML that drops words: `tags: #ops`, `title: Fix #12`, `name: !important`."""
_ONLY_BRACKETED = re.compile(r"\[\[.*\]\]|\{[^:]*\}|\{\{.*\}\}")
"""Text that YAML takes for a collection: `[[A link]]`, `{{date}}`."""
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_USUAL_KEYS = {"title", "name", "description", "tags", "aliases", "author", "status", "date"}


class _NotYaml(Exception):
    pass


def front_matter(text: str, *, unquoted: bool = False) -> tuple[Json, str]:
    """The keys that have a value, and the text after them.

    `unquoted` is for files whose writer never quotes or comments. The keys under `metadata` are
    lifted to the top, since Claude Code puts the same ones in either place.
    """
    if found := _TOML_BLOCK.match(text):
        with suppress(ValueError, RecursionError):
            return json.loads(json.dumps(tomllib.loads(found[1]), default=str)), text[found.end() :]
    values: Json = {}
    start = 0
    # Some tools put a block of their own above the one that the note already has.
    while (found := _YAML_BLOCK.match(text, start)) and len(found[1]) <= _MAX_CHARS:
        block = dedent(re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(2), found[1]))
        if not (_holds_properties(block, first=not start) or (unquoted and not start)):
            break
        values |= _read(block, unquoted)
        start = found.end()
    if isinstance(values.get("metadata"), dict):
        values = values.pop("metadata") | values
    return {key: value for key, value in values.items() if value}, text[start:]


def _holds_properties(block: str, *, first: bool) -> bool:
    """As against text between two horizontal rules, which may have a colon in it too."""
    lines = [line for line in block.split("\n") if line.strip()]
    entries = [line for line in lines if not line.startswith("#")]
    if not entries:
        return first and not lines
    if not _ENTRY_START.match(entries[0]) or _PROSE.search(block):
        return False
    keys = [found[1] or found[2] for found in _ENTRY_START.finditer(block)]
    usual = any(key.lower() in _USUAL_KEYS or key.lower().startswith("date ") for key in keys)
    if len(keys) > 1 and all(key.lower() in _USUAL_KEYS for key in keys):
        return True
    if any(key[0].islower() and " " not in key for key in keys):
        return first or usual
    return block.startswith(entries[0]) and (usual or (first and len(keys) > 1))


def _read(block: str, unquoted: bool) -> Json:
    if not (unquoted or _CUT_SHORT.search(block)):
        with suppress(_NotYaml):
            return _load(block)
    values: Json = {}
    starts = list(_ENTRY_START.finditer(block))
    for start, stop in zip(starts, [*(s.start() for s in starts[1:]), None], strict=False):
        values |= _entry(start[1] or start[2], block[start.end() : stop], unquoted)
    return values


def _entry(key: str, value: str, unquoted: bool) -> Json:
    """One key alone, so that a fault in its value changes no other."""
    entry = f"{key}: " + value.lstrip(" \t")
    is_list_or_block = re.fullmatch(r"\s*(?:\[[^][#]*\]\s*|[|>][-+]?[ \t]*\n.*)", value, re.DOTALL)
    if is_list_or_block or not (unquoted or _CUT_SHORT.search(entry)):
        with suppress(_NotYaml):
            return _load(entry)
    with suppress(_NotYaml):
        return _load(_VALUE.sub(lambda line: line[1] + _quoted(line[2].strip()), entry))
    return {key: " ".join(value.split())}


def _quoted(value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'":
        value = value[1:-1].replace('\\"', '"')
    return json.dumps(value, ensure_ascii=False)


def _load(source: str) -> Json:
    try:
        root = yaml.compose(source, Loader=yaml.BaseLoader)
        values = root and _Values(source).of(root)
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError):
        raise _NotYaml from None
    if not isinstance(values, dict):
        raise _NotYaml
    return values


class _Values:
    """Text, lists and dictionaries from YAML's nodes."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._chars_left = _MAX_GROWTH * len(source)

    def of(self, node: yaml.Node, *, listed: bool = False) -> Any:
        written = self._source[node.start_mark.index : node.end_mark.index].rstrip(" \n-")
        self._chars_left -= len(written) + 1
        if self._chars_left < 0:
            raise _NotYaml
        if isinstance(node, yaml.ScalarNode):
            is_null = not node.style and node.value in ("~", "null", "Null", "NULL")
            return "" if is_null else _UNSTORABLE.sub("", node.value).strip()
        if _ONLY_BRACKETED.fullmatch(written):
            return written
        if isinstance(node, yaml.SequenceNode):
            return [item for child in node.value if (item := self.of(child, listed=True))]
        if listed and "\n" not in written:  # An item with a colon in it.
            return written
        return {str(self.of(key)): self.of(child) for key, child in node.value}
