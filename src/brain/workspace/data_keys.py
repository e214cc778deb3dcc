"""Finds keys in YAML, TOML and JSON. Only values count, and not how or in what order they stand."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

_JSON_EXTRAS = re.compile(r'(?s)("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/')
_TRAILING_COMMA = re.compile(r'("(?:\\.|[^"\\])*")|,(?=\s*[]}])')


class Data:
    broken = False

    def __init__(self, source: bytes, language: str) -> None:
        """Raises ValueError for a file that does not parse."""
        self._value = _READERS[language](source.decode())
        self._digests: dict[int, bytes] = {}
        self._by_name: defaultdict[str, defaultdict[str, list[Any]]] = defaultdict(
            lambda: defaultdict(list)
        )
        self._index(self._value, "", set())

    def whole(self) -> list[bytes]:
        return [self._digest(self._value)]

    def named(self, name: str) -> dict[str, list[bytes]]:
        """By full dotted name. A key that the items of a list share counts as one."""
        found: dict[str, list[Any]] = self._by_name.get(name, {})
        return {full: [self._digest(value) for value in values] for full, values in found.items()}

    def recovered(self, name: str) -> Iterator[list[bytes]]:
        return iter(())

    def _index(self, value: Any, prefix: str, seen: set[int]) -> None:
        """`seen` keeps YAML's aliases from multiplying the work."""
        if not isinstance(value, dict | list) or id(value) in seen:
            return
        seen.add(id(value))
        if isinstance(value, list):
            for item in value:
                self._index(item, prefix, seen)
            return
        for key, inner in value.items():
            self._by_name[key.rpartition(".")[2]][prefix + key].append(inner)
            self._index(inner, f"{prefix}{key}.", seen)

    def _digest(self, value: Any) -> bytes:
        if not isinstance(value, dict | list):
            return json.dumps(value, default=str).encode()
        if id(value) not in self._digests:
            if isinstance(value, dict):
                parts = [b"{", *sorted(self._digest(k) + self._digest(v) for k, v in value.items())]
            else:
                parts = [b"[", *map(self._digest, value)]
            self._digests[id(value)] = hashlib.sha256(b"\0".join(parts)).digest()
        return self._digests[id(value)]


def _json(text: str) -> Any:
    """With the comments and trailing commas that tsconfig.json and its like allow."""
    try:
        return json.loads(text)
    except ValueError:
        return json.loads(_TRAILING_COMMA.sub(r"\1", _JSON_EXTRAS.sub(r"\1", text)))


def _toml(text: str) -> Any:
    import tomllib

    return tomllib.loads(text)


def _yaml(text: str) -> Any:
    """From its nodes, so that any tag is taken, and `on` stays the name of a key."""
    import yaml

    done: dict[int, Any] = {}

    def plain(node: yaml.Node) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return node.tag, node.value
        if id(node) not in done and isinstance(node, yaml.MappingNode):
            done[id(node)] = {
                key.value if isinstance(key.value, str) else "?": plain(value)
                for key, value in node.value
            }
        elif id(node) not in done:
            done[id(node)] = [plain(item) for item in node.value]
        return done[id(node)]

    try:
        # libyaml is ten times as fast, but deep nesting overflows its stack.
        is_shallow = text.count("[") + text.count("{") + text.count("- -") < 5000
        loader = yaml.CSafeLoader if is_shallow and yaml.__with_libyaml__ else yaml.SafeLoader
        return [plain(document) for document in list(yaml.compose_all(text, loader))]
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from error


_READERS = {"json": _json, "toml": _toml, "yaml": _yaml}
