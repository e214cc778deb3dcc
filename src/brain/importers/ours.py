"""brain's own files: the archive that `cleanup` writes, and the export."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from brain.importers.files import lines_of, parse
from brain.importers.found import Faulty, Found, Item, Skipped, an_object, checked, guarded
from brain.schemas.fields import Json, Model, Name
from brain.schemas.transfer import (
    EXPORT_VERSION,
    End,
    EntryLine,
    EpisodeLine,
    Header,
    Line,
    MemoryLine,
    SessionLine,
    TaskLine,
)

_ARCHIVE_VERSION = 1
_SHAPES: dict[str, type[Line]] = {
    "memory": MemoryLine,
    "session": SessionLine,
    "entry": EntryLine,
    "task": TaskLine,
    "episode": EpisodeLine,
}


class _Archive(Model):
    """`records.Archive` with its sessions unchecked, so that a faulty one costs only itself."""

    project: Name
    sessions: list[Any]


class _Versioned(Model):
    version: int


class _Owned(Model):
    project: Name


def _check_version(head: Json, newest: int) -> None:
    if (version := checked(_Versioned, head).version) > newest:
        raise Faulty(
            f"It is {head['format']} version {version}, and this brain reads up to version "
            f"{newest}. Upgrade brain to import it."
        )


def archive(path: Path, document: Json) -> Iterator[Item]:
    _check_version(document, _ARCHIVE_VERSION)
    whole = checked(_Archive, document)
    for at, session in enumerate(whole.sessions):
        yield from guarded(f"{path}: sessions[{at}]", _session, session, whole.project)


def _session(place: str, given: Any, project: str) -> Iterator[Item]:
    entries = an_object(given).get("entries") or []
    if not isinstance(entries, list):
        raise Faulty("`entries` is not a list.")
    session = checked(SessionLine, given | {"entries": None})
    yield Found(place, session, project)
    for at, entry in enumerate(entries):
        yield from guarded(f"{place}.entries[{at}]", _entry, entry, session, project)


def _entry(place: str, given: Any, session: SessionLine, project: str) -> Iterator[Item]:
    owner = {"session": session.id, "agent": session.agent}
    yield Found(place, checked(EntryLine, an_object(given) | owner), project)


def export(path: Path) -> Iterator[Item]:
    lines = lines_of(path)
    head = an_object(parse(next(lines)[1]))
    if head.get("format") != "brain-export":
        raise Faulty("It holds an export's records, but not the header line that starts one.")
    _check_version(head, EXPORT_VERSION)
    header, seen, promised = checked(Header, head), 0, None
    for number, text in lines:
        try:
            given = an_object(parse(text))
            if given.get("record") == "end":
                promised = checked(End, given).count
                continue
            yield _found(f"{path}:{number}", given, header)
        except Faulty as fault:
            yield Skipped(f"{path}:{number}", str(fault))
        seen += 1
    if promised is None:
        yield Skipped(str(path), f"It is truncated: it stops after {seen:,} records, with no end.")
    elif promised != seen:
        yield Skipped(str(path), f"It has {seen:,} records, but was written with {promised:,}.")


def _found(place: str, given: Json, header: Header) -> Found:
    if (shape := _SHAPES.get(str(given.get("record")))) is None:
        raise Faulty(f"`record` should be one of {', '.join(_SHAPES)}.")
    line = checked(shape, given | {"project": None})
    if not header.all_projects or given.get("scope") == "global":
        return Found(place, line)
    project = checked(_Owned, given).project
    return Found(place, line, project, header.projects.get(project))
