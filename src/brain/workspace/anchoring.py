"""Ties a memory to the code that it names, and later finds what has become of that code."""

import posixpath
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from brain.core.validity import Change
from brain.schemas.paths import FILE, FOLDER
from brain.workspace.files import Workspace, look_at
from brain.workspace.outlines import (
    MOST_PARSED_BYTES,
    OF_CODE,
    OF_SECTION,
    Outline,
    language_of,
)
from brain.workspace.renames import Renames

Json = dict[str, Any]
_MOST_IN_A_FILE = 20
"""A text that names more is about the file."""
_MOST_SYMBOL_CHARS = 200
_MOST_SEARCHED = 300
_MOST_FORMER_NAMES = 200


def anchors_for(workspace: Workspace, text: str, names: Iterable[str]) -> list[Json]:
    """The anchors, as JSON, of a memory with this text and these files, as they are now."""
    anchors = Anchors(workspace)
    return [anchor for name in dict.fromkeys(names) for anchor in anchors.tie(text, name)]


def former_names(workspace: Workspace, names: Iterable[str]) -> list[str]:
    """Under which memories about these files may have been saved."""
    anchors = Anchors(workspace)
    found = (old for name in names for old in anchors.former_names(name))
    return [old for old in dict.fromkeys(found) if old.isprintable()][:_MOST_FORMER_NAMES]


class Anchors:
    """Serves one reply. Files go by their names in the project."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._outlines: dict[str, Outline | None] = {}
        self._names_now: dict[str, str] = {}

    def tie(self, text: str, name: str) -> list[Json]:
        """Nothing for a file that is not there. One that has moved keeps its name in the memory."""
        from brain.core.mentions import named_in

        now = self.name_now(name)
        if not (outline := self._outline(now)):
            return []
        shared = {"path": name, "hash": outline.hash}
        if self._renames and self._renames.head:
            shared["commit"] = self._renames.head
        files = {posixpath.basename(name), posixpath.basename(now)}
        named = named_in(text, outline.named, files) if language_of(now) else {}
        fit = all(len(s) <= _MOST_SYMBOL_CHARS and s.isprintable() for s in named)
        if fit and 0 < len(named) <= _MOST_IN_A_FILE:
            return [shared | {"symbol": s, "fingerprint": mark} for s, mark in named.items()]
        return [shared | {"fingerprint": outline.whole() or outline.hash}]

    def changes(self, reference: Mapping[str, Any]) -> list[Change]:
        # An earlier release stored only the hash of each file.
        hashes = sorted(reference.get("fileHashes", {}).items())
        anchors = [
            *reference.get("anchors", ()),
            *({"path": n, "fingerprint": h} for n, h in hashes),
        ]
        return [change for anchor in anchors if (change := self._change(anchor))]

    def moves(self, reference: Mapping[str, Any]) -> dict[str, str]:
        """The new name of each of a memory's files that has moved."""
        names = {a["path"] for a in reference.get("anchors", ())} | {
            *reference.get("fileHashes", ())
        }
        missing = [name for name in names if not self._workspace.file(name).exists()]
        if any(self.name_now(name) == name for name in missing):
            self.changes(reference)  # It may find a file by the definitions in it.
        return {name: now for name in missing if (now := self.name_now(name)) != name}

    def name_now(self, name: str) -> str:
        """The same, unless the file has moved."""
        if name not in self._names_now:
            moved = None
            if not self._outline(name) and self._renames and (path := self._path(name)):
                moved = self._renames.new_path(path)
            self._names_now[name] = self._prefix + moved if moved else name
        return self._names_now[name]

    def former_names(self, name: str) -> list[str]:
        if not (self._renames and (path := self._path(name))):
            return []
        return [self._prefix + old for old in self._renames.old_paths(path)]

    def _change(self, anchor: Mapping[str, Any]) -> Change | None:
        name, symbol = self.name_now(anchor["path"]), anchor.get("symbol")
        outline = self._outline(name)
        found = _fingerprints(outline, anchor) if outline else []
        if anchor["fingerprint"] in found or self._is_in_another_repository(anchor):
            return None
        if not found and (moved := self._moved_alone(anchor, name)):
            if not outline:
                self._names_now[anchor["path"]] = moved
            return None
        return Change("changed" if found else "gone", name, symbol)

    def _moved_alone(self, anchor: Mapping[str, Any], name: str) -> str | None:
        """The file that now holds the same definition, or all that an untracked file held."""
        symbol, path = anchor.get("symbol"), self._path(name)
        if not (self._renames and path) or anchor["fingerprint"].startswith(OF_SECTION):
            return None
        word = symbol.rpartition(".")[2].encode() if symbol else b""
        touched = self._renames.touched(path, anchor.get("commit"))
        kin = [self._prefix + one for one in touched if language_of(one) == language_of(path)]
        for other in kin[:_MOST_SEARCHED] if symbol or anchor.get("hash") else ():
            file = self._workspace.file(other)
            with suppress(OSError):
                is_small = file.is_file() and file.stat().st_size <= MOST_PARSED_BYTES
                if is_small and word in file.read_bytes() and (outline := self._outline(other)):
                    if outline.hash == anchor.get("hash"):
                        return other
                    # A key with the same value in another file is another setting.
                    found = outline.versions_of(symbol) if symbol and outline.is_code else []
                    if anchor["fingerprint"] in found:
                        return other
        return None

    def _is_in_another_repository(self, anchor: Mapping[str, Any]) -> bool:
        """Under BRAIN_PROJECT a name may start in a submodule, or in a repository in the folder."""
        workspace, name = self._workspace, anchor["path"]
        for top in [workspace.top] if workspace.in_submodule else workspace.repositories_inside():
            seen = look_at({name: str(top / name)}, contents=True).get(name)
            if seen and anchor["fingerprint"] in _fingerprints(Outline(top / name, seen), anchor):
                return True
        return False

    def _outline(self, name: str) -> Outline | None:
        if name not in self._outlines:
            file = self._workspace.file(name)
            seen = look_at({name: str(file)}, contents=True).get(name)
            cache = self._renames.cache if self._renames and seen not in (FILE, FOLDER) else None
            self._outlines[name] = Outline(file, seen, cache) if seen else None
        return self._outlines[name]

    @cached_property
    def _renames(self) -> Renames | None:
        return Renames(self._workspace.top) if self._workspace.in_git else None

    @cached_property
    def _prefix(self) -> str:
        """What names have before git's paths, in a submodule."""
        workspace = self._workspace
        return f"{workspace.name(str(workspace.top))}/" if workspace.in_submodule else ""

    def _path(self, name: str) -> str | None:
        """What git calls it, if it is in this work tree."""
        inside = name.startswith(self._prefix) and not name.startswith(("/", "../"))
        return name.removeprefix(self._prefix) if inside and name.isprintable() else None


def _fingerprints(outline: Outline, anchor: Mapping[str, Any]) -> list[str]:
    """Those that the anchor's subject has in this version of the file. Empty if it is gone."""
    then, symbol = anchor["fingerprint"], anchor.get("symbol")
    if outline.hash == anchor.get("hash"):
        return [then]
    if then.startswith(OF_SECTION):
        return [
            now for now, heading in outline.sections().items() if now == then or heading == symbol
        ]
    if not then.startswith(OF_CODE):
        return [outline.hash]
    return outline.versions_of(symbol) if symbol else [outline.whole() or outline.hash]
