"""Finds a workspace's files, and hands each to its reader."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from brain.importers import notes
from brain.importers.files import parse, read_text
from brain.importers.found import Faulty, Item, Skipped, guarded
from brain.importers.v1 import pages, settings
from brain.importers.v1.stores import Stores, kind_of_store
from brain.importers.walking import walk
from brain.workspace.files import Workspace

_STORE = "memory-store.json"
_LANCEDB = "brain-lancedb"
_CAPSULES = "skills/私人胶囊"
_CONFIG = "config/brain.config.json"
_STORE_NAME = re.compile(
    r"(memory-store|.*_(decisions|sessions|tasks|archive_.*)|.*backup.*|brain\.config)\.json"
)
_MARKS = (_STORE, _LANCEDB, pages.BUFFER, "sessions_*.json")


def memory_folder(folder: Path) -> Path | None:
    """That of the workspace at `folder`, which may also be the memory folder itself."""
    inner = folder / "memory"
    if _has(inner, *_MARKS, pages.SNAPSHOT) or _has(folder, _CAPSULES, _CONFIG):
        return inner
    return folder if _has(folder, *_MARKS) else None


def _has(folder: Path, *patterns: str) -> bool:
    return any(any(folder.glob(pattern)) for pattern in patterns)


def is_page(path: Path) -> bool:
    return path.name in (pages.SNAPSHOT, pages.BUFFER) or path.match("CAP-[0-9]*.md")


def whole(root: Path, memory: Path, workspace: Workspace) -> Iterator[Item]:
    # memory/SNAPSHOT holds copies of the host's configuration, secrets included.
    private = (memory / _LANCEDB, memory / "SNAPSHOT")
    paths = []
    # A workspace often keeps its memory out of git, so git is not asked what to leave out.
    for found in walk(memory, ask_git=False):
        if not isinstance(found, Path):
            yield found
        elif not any(map(found.is_relative_to, private)):
            paths.append(found)
    if root != memory:
        paths += [*notes.files_in(root / _CAPSULES), *sorted(root.glob("*backup*.json"))]
        paths += sorted(root.glob("backup*/*.json"))
    given = [Path(path) for path in [os.environ.get("BRAIN_CONFIG_PATH")] if path]
    configs = [*given, *root.glob(_CONFIG), *sorted(root.glob(f"skills/*/{_CONFIG}"))]
    paths.sort(key=lambda path: path.name != _STORE)  # Its records have the use counts.
    reader = Reader(workspace)
    yield from reader.read([*paths, *configs[:1]])
    for note in sorted(root.glob("*.md")) if root != memory else ():
        yield Skipped(str(note), "It is outside `memory/`. Import it by its name.", faulty=False)
    if (memory / _LANCEDB).is_dir() and not reader.saw_backup:
        yield Skipped(
            str(memory / _LANCEDB),
            "This LanceDB store has no JSON backup, so its memories are not imported. Export one "
            f"with brain v1.2.0, put it in {memory}, and import again.",
        )


class Reader:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._stores = workspace, Stores()
        self.saw_backup = self._saw_store = False

    def read(self, paths: Sequence[Path]) -> Iterator[Item]:
        loose = []
        for path in paths:
            if is_page(path):
                readers = {pages.SNAPSHOT: pages.snapshot, pages.BUFFER: pages.buffer}
                yield from guarded(str(path), readers.get(path.name, pages.capsule), path)
            elif path.suffix.lower() in notes.SUFFIXES:
                loose.append(path)
            elif path.suffix == ".json":
                yield from guarded(str(path), self._json, path)
            else:
                yield Skipped(str(path), "It is not a store or a note.", faulty=False)
        yield from self._stores.memories()
        yield from notes.read(loose, self._workspace)

    def read_store(self, path: Path) -> Iterator[Item]:
        """One JSON file alone, whatever its name."""
        yield from guarded(str(path), self._json, path)
        yield from self._stores.memories()

    def _json(self, place: str, path: Path) -> Iterator[Item]:
        expected = bool(_STORE_NAME.fullmatch(path.name))
        try:
            document = parse(read_text(path))
        except Faulty as fault:
            yield Skipped(place, str(fault), faulty=expected)
            return
        kind = kind_of_store(document)
        if kind == "fragments":
            from_lancedb = isinstance(document["fragments"], list)
            if self._saw_store and not from_lancedb:  # It would bring back what was forgotten.
                yield Skipped(place, f"It is an earlier copy of {_STORE}.", faulty=False)
                return
            self.saw_backup |= from_lancedb
            self._saw_store |= path.name == _STORE
        if kind:
            yield from self._stores.read(place, kind, document)
        elif settings.is_configuration(document):
            yield from settings.read(place, document)
        elif document:
            faulty = expected and path.name != Path(_CONFIG).name
            yield Skipped(place, "It holds no records that brain keeps.", faulty)
