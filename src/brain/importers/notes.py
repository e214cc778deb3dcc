"""Markdown and text notes: CLAUDE.md, AGENTS.md and Claude Code's memory folder among them."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import AliasChoices, Field

from brain.core.notes import digest, part_key
from brain.core.passages import cover
from brain.core.quoting import without_our_blocks
from brain.importers.dates import Date
from brain.importers.files import modified_at, read_text
from brain.importers.found import Found, Item, Skipped, checked, guarded
from brain.importers.markdown import Section, front_matter, sections
from brain.importers.sending import BATCH_BYTES
from brain.schemas.fields import Json, Model, Tags
from brain.schemas.records import FreeForm, as_text
from brain.schemas.transfer import MAX_BATCH, MemoryLine, NotePiece
from brain.workspace.files import Workspace

SUFFIXES = (".md", ".markdown", ".mdc", ".mdx", ".txt", ".text")
_INSTALLED = ("node_modules", "site-packages")
_PART_CHARS = 20_000
_CLAUDE_KINDS: dict[str, Json] = {
    "user": {"area": "persona"},
    "feedback": {"type": "lesson"},
    "project": {},
    "reference": {},
}
_INDEX_LINE = re.compile(r"^[ \t]*[-*] +\[[^\]\n]*\]\(([^)/\n]+\.md)\).*$", re.MULTILINE)


class _Front(Model):
    title: FreeForm = Field(default="", validation_alias=AliasChoices("name", "title"))
    description: FreeForm = ""
    type: FreeForm = ""
    tags: Tags = Field(default_factory=list)
    author: FreeForm = ""
    priority: FreeForm = ""
    date: Date | None = Field(
        default=None, validation_alias=AliasChoices("modified", "updated", "date", "created")
    )


def files_in(folder: Path) -> Iterator[Path]:
    """In order of name, without what is hidden or installed."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(f for f in folders if not f.startswith(".") and f not in _INSTALLED)
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def folder(path: Path, workspace: Workspace) -> Iterator[Item]:
    files = list(files_in(path))
    notes = [file for file in files if file.suffix.lower() in SUFFIXES]
    yield from read(notes, workspace)
    if others := len(files) - len(notes):
        reason = f"{others:,} of its files are not Markdown or text. Import any such by its name."
        yield Skipped(str(path), reason, faulty=not notes)


def read(paths: Iterable[Path], workspace: Workspace) -> Iterator[Item]:
    # CLAUDE.md is often a link to AGENTS.md.
    for name, path in {workspace.name(str(path.absolute())): path for path in paths}.items():
        yield from guarded(str(path), _note, path, name)


def _note(place: str, path: Path, name: str) -> Iterator[Item]:
    keys, text = front_matter(without_our_blocks(read_text(path)))
    front = checked(_Front, keys)
    at, kind, priority = front.date or modified_at(path), as_text(front.type), front.priority
    shared = _CLAUDE_KINDS.get(kind, {}) | {
        "tags": front.tags,
        "author": as_text(front.author) or None,
        "priority": priority if re.fullmatch(r"\d+(\.\d+)?", str(priority)) else None,
        "source": "note",
        "session": f"note-{digest(name)}",
        "createdAt": at,
    }
    parts: dict[str, MemoryLine] = {}
    for section in _sections_of(path, front, text):
        heading = " > ".join(section.trail)
        for start, stop in cover(section.body, _PART_CHARS):
            content = f"{heading}\n{section.body[start:stop]}".strip()
            key = part_key(name, heading, content, kind, *front.tags)
            parts[key] = checked(MemoryLine, shared | {"id": key, "content": content})
    runs = _runs(parts.values())
    for number, run in enumerate(runs, 1):
        piece = {"file": name, "at": at, "outline": list(parts), "parts": run}
        ends = {"first": number == 1, "last": number == len(runs)}
        yield Found(place, checked(NotePiece, piece | ends))


def _sections_of(path: Path, front: _Front, text: str) -> list[Section]:
    title, description = tuple(filter(None, [as_text(front.title)])), as_text(front.description)
    if as_text(front.type) in _CLAUDE_KINDS:  # Claude Code keeps one memory in each file.
        return [Section(title, body)] if (body := f"{description}\n{text.strip()}".strip()) else []
    if path.name == "MEMORY.md":  # The index of those files would only say each of them again.
        rest = _INDEX_LINE.sub(lambda m: "" if (path.parent / m[1]).is_file() else m[0], text)
        return [section for section in sections(rest) if section.body]
    found = sections(f"{description}\n\n{text}")
    return [Section(s.trail or title, s.body) for s in found]


def _runs(parts: Iterable[MemoryLine]) -> list[list[MemoryLine]]:
    """Always one, so that a note with nothing left in it retires its old parts."""
    runs: list[list[MemoryLine]] = [[]]
    size = 0
    for part in parts:
        more = len(part.content.encode())
        if runs[-1] and (len(runs[-1]) == MAX_BATCH or size + more > BATCH_BYTES):
            runs.append([])
            size = 0
        runs[-1].append(part)
        size += more
    return runs
