"""Markdown and text notes: agents' rules, decision records and Claude Code's memory among them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from brain.importers import foreign
from brain.importers.found import Faulty, Found, Item, Notice, Skipped, checked, guarded
from brain.importers.note_parts import Note
from brain.importers.sending import BATCH_BYTES
from brain.importers.walking import SUFFIXES, is_note, walk
from brain.schemas.transfer import MAX_BATCH, MemoryLine, NotePiece
from brain.workspace.files import Workspace

__all__ = ["SUFFIXES", "files_in", "folder", "read"]


def files_in(folder: Path) -> Iterator[Path]:
    """In order of name, without what is hidden or installed."""
    return (found for found in walk(folder, ask_git=False) if isinstance(found, Path))


def folder(path: Path, workspace: Workspace) -> Iterator[Item]:
    notes: list[Path] = []
    others: Counter[str] = Counter()
    unsupported: list[tuple[Path, str]] = []
    for found in walk(path):
        if not isinstance(found, Path):
            yield found
        elif is_note(found):
            notes.append(found)
        elif kind := foreign.document_kind(found):
            unsupported.append((found, kind))
        else:
            others[found.suffix.lower() or "no suffix"] += 1
    yield from read(notes, workspace)
    # With no note at all, the import has not done what it was run for.
    for file, kind in unsupported:
        yield Skipped(str(file), foreign.reason(kind), faulty=not notes)
    if others:
        kinds = ", ".join(suffix for suffix, _ in others.most_common(5)) + ", ..." * (
            len(others) > 5
        )
        reason = (
            f"{others.total():,} of its files are not Markdown or text ({kinds}). "
            "To import a JSON file, give its path."
        )
        yield Skipped(str(path), reason, faulty=not notes)


def read(paths: Iterable[Path], workspace: Workspace) -> Iterator[Item]:
    """Each file once, by its own path if that is given: CLAUDE.md often links to AGENTS.md."""
    named: dict[str, Path] = {}
    for path in paths:
        name = workspace.name(str(path.absolute()))
        if name not in named or named[name].is_symlink():
            named[name] = path
    for name, path in named.items():
        yield from guarded(str(path), _note, path, name)


def _note(place: str, path: Path, name: str) -> Iterator[Item]:
    if name != name.encode(errors="replace").decode():
        raise Faulty("Its path is not UTF-8. Rename it.")
    note = Note(path, name)
    parts = note.parts()
    if not parts and path.name != "MEMORY.md":
        yield Skipped(place, "It holds no text.", faulty=False)
    elif remarks := note.remarks():
        yield Notice(place, " ".join(remarks[:5]))
    runs = _runs(parts.values())
    for number, run in enumerate(runs, 1):
        piece = {"file": name, "at": note.revised_at, "outline": list(parts), "parts": run}
        ends = {"first": number == 1, "last": number == len(runs)}
        yield Found(place, checked(NotePiece, piece | ends))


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
