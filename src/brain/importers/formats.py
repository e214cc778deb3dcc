"""Tells from its content what a file or folder is."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from brain.importers import foreign, lines, notes, ours
from brain.importers.files import lines_of, parse, read_text
from brain.importers.found import Faulty, Item, Source, an_object
from brain.importers.v1 import settings, stores
from brain.importers.v1 import workspace as v1
from brain.importers.walking import RULE_FILES
from brain.schemas.errors import Invalid
from brain.schemas.fields import Json
from brain.workspace.files import Workspace

_SAMPLED_LINES = 50
_V1 = "brain-v1"


def recognise(path: Path, workspace: Workspace) -> Source:
    """A fault in the file as a whole is `Invalid`, and comes before any record."""
    try:
        source = _folder(path, workspace) if path.is_dir() else _file(path, workspace)
    except Faulty as fault:
        raise Invalid(f"Cannot import {path}. {fault}") from None

    def items() -> Iterator[Item]:
        try:
            yield from source.items
        except Faulty as fault:
            raise Invalid(f"Cannot import {path}. {fault}") from None

    return Source(source.format, items())


def _folder(path: Path, workspace: Workspace) -> Source:
    if memory := v1.memory_folder(path):
        return Source(_V1, v1.whole(path, memory, workspace))
    return Source("notes", notes.folder(path, workspace))


def _file(path: Path, workspace: Workspace) -> Source:
    if not path.is_file():
        raise Faulty("It is not a file or a folder. Save it to a file first.")
    if v1.is_page(path):
        return Source(_V1, v1.Reader(workspace).read([path]))
    if kind := foreign.by_first_bytes(path):
        raise foreign.refusal(kind)
    sample = [line for _, line in islice(lines_of(path), _SAMPLED_LINES)]
    first, suffix = sample[0].strip() if sample else "", path.suffix.lower()
    if "\0" in first:
        if kind := foreign.by_name(path):
            raise foreign.refusal(kind)
        raise Faulty("It is not UTF-8 text. If it is UTF-16, save it as UTF-8.")
    if path.name in RULE_FILES or (suffix in (*notes.SUFFIXES, "") and not first.startswith("{")):
        return Source("notes", notes.read([path], workspace))
    if not sample:
        raise Faulty("It is empty.")
    # In a document over several lines, an object on a line of its own is a member.
    opens_document = first == "{" or re.fullmatch(r"\[(\s*\{.*[^]])?", first)
    if not opens_document and (source := _by_lines(path, sample, workspace)):
        return source
    if not (first.startswith(("{", "[")) or suffix.startswith(".json")):
        raise foreign.refusal(foreign.by_name(path))
    try:
        return _document(path, parse(read_text(path)), workspace)
    except Faulty:
        if suffix in notes.SUFFIXES:
            return Source("notes", notes.read([path], workspace))
        if kind := foreign.by_name(path):
            raise foreign.refusal(kind) from None
        raise


def _objects(texts: Iterable[str]) -> Iterator[Json]:
    for text in texts:
        with suppress(Faulty):
            yield an_object(parse(text))


def _by_lines(path: Path, sample: list[str], workspace: Workspace) -> Source | None:
    """Any line of the sample may be faulty, the first too."""
    records = list(_objects(sample))
    if any(r.get("format") == "brain-export" or "record" in r for r in records[:1]):
        return Source("export", ours.export(path))
    if any(map(lines.is_of_graph, records)):
        return Source("mcp-memory", lines.graph(path))
    if any("content" in record for record in records) or len(records) > 1:
        if kind := foreign.by_records(_objects(text for _, text in lines_of(path))):
            raise foreign.refusal(kind)
        return Source("jsonl", lines.plain(path, workspace))
    return None


def _document(path: Path, document: Any, workspace: Workspace) -> Source:
    if isinstance(document, list):
        return _listed(path, document, workspace)
    if not isinstance(document, dict):
        raise foreign.refusal(None)
    if document.get("format") == "brain-archive":
        return Source("archive", ours.archive(path, document))
    if stores.kind_of_store(document) or settings.is_configuration(document):
        return Source(_V1, v1.Reader(workspace).read_store(path))
    graph: list[Any] = [document.get("entities"), document.get("relations", [])]
    if all(isinstance(records, list) for records in graph):  # The result of `read_graph`.
        return _listed(path, [*chain(*graph)], workspace)
    return _listed(path, [document], workspace)


def _listed(path: Path, document: list[Any], workspace: Workspace) -> Source:
    records = [record for record in document if isinstance(record, dict)]
    if any(map(lines.is_of_graph, records)):
        return Source("mcp-memory", lines.graph_list(path, document))
    if kind := foreign.by_records(records):
        raise foreign.refusal(kind)
    if document and not records:
        raise foreign.refusal("a JSON list of values that are not objects")
    return Source("jsonl", lines.plain_list(path, document, workspace))
