"""Finds the files of a folder, and says which parts of it were passed over."""

import os
import subprocess
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from brain.importers import foreign
from brain.importers.found import Notice, Skipped
from brain.workspace.project import repository_root

SUFFIXES = (".md", ".markdown", ".mdc", ".mdx", ".txt", ".text")
RULE_FILES = (".cursorrules", ".clinerules", ".windsurfrules")
"""Notes, though hidden and without a suffix. `.clinerules` may be a folder too."""
_RULES_IN = {
    ".claude": ("CLAUDE.md", "rules"),
    ".cline": ("rules",),
    ".cursor": ("rules",),
    ".github": ("copilot-instructions.md", "instructions"),
    ".windsurf": ("rules",),
}
"""What is read of each agent's hidden folder."""
_NOT_CLINES_RULES = ("hooks", "skills", "workflows")
_INSTALLED = ("node_modules", "site-packages")
_PEEKED_FOLDERS = 200
_BY_NAME = "To import it, give its path."


def is_note(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES or path.name in RULE_FILES


def is_rule(path: Path) -> bool:
    """Whether it lies where a coding agent looks for its rules."""
    return any(part in _RULES_IN or part in RULE_FILES for part in path.absolute().parts)


def walk(folder: Path, *, ask_git: bool = True) -> Iterator[Path | Skipped | Notice]:
    """In order of name, and then what links lead to. Each folder is read once."""
    return _Walk(folder, ask_git).everything()


class _Walk:
    def __init__(self, top: Path, ask_git: bool) -> None:
        self._top, self._ask_git = top, ask_git
        self._starts = deque([top])
        self._read: set[Path] = set()
        self._ignored: set[Path] = set()

    def everything(self) -> Iterator[Path | Skipped | Notice]:
        while self._starts:
            start = self._starts.popleft()
            if start != self._top and self._top.resolve().is_relative_to(start.resolve()):
                yield _left_out(start, "It is a link back to a folder that holds it.")
            elif start.resolve() in self._read:
                yield _left_out(start, "It is a link to a folder that is read already.")
            else:
                yield from self._tree(start)

    def _tree(self, start: Path) -> Iterator[Path | Skipped | Notice]:
        folders = [start]
        while folders:
            folder = folders.pop()
            if (real := folder.resolve()) in self._read:
                continue
            self._read.add(real)
            try:
                paths = sorted(folder.iterdir(), key=lambda path: path.name)
                if self._ask_git and (folder == start or (folder / ".git") in paths):
                    yield from self._learn_ignored(folder)
                inner: list[Path] = []
                for path in paths:
                    yield from self._entry(path, inner)
                folders += reversed(inner)
            except OSError as error:
                yield Skipped(str(folder), f"It cannot be read: {error.strerror}.")

    def _entry(self, path: Path, folders: list[Path]) -> Iterator[Path | Skipped]:
        if path.name == ".git":
            return
        if path.name == ".beads":
            yield _left_out(path, foreign.reason(foreign.BEADS))
        elif reason := self._passed_over(path):
            if _may_hold_notes(path):
                yield _left_out(path, f"{reason} {_BY_NAME}")
        elif os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises behind a locked link.
            (self._starts if path.is_symlink() else folders).append(path)
        elif os.path.isfile(path):  # noqa: PTH113
            yield path
        elif path.is_symlink():
            yield _left_out(path, "It is a link that leads nowhere.")
        else:
            yield _left_out(path, "It is not a file or a folder.")

    def _passed_over(self, path: Path) -> str | None:
        name, parent = path.name, path.parent
        if name in _INSTALLED:
            return "It holds installed packages."
        if path in self._ignored:
            return "Git ignores it."
        if name.startswith(".") and name not in _RULES_IN and name not in RULE_FILES:
            return "It is hidden."
        is_beside_rules = name not in _RULES_IN.get(parent.name, (name,)) or (
            parent.name == ".clinerules" and name in _NOT_CLINES_RULES
        )
        if is_beside_rules and parent != self._top:
            return "It is in a hidden folder, and is not among an agent's rules."
        return None

    def _learn_ignored(self, folder: Path) -> Iterator[Notice]:
        """A folder that was named or linked is read even if git ignores all of it."""
        if not (repository_root(folder) / ".git").exists():
            return
        try:
            if _git(folder, "check-ignore", "--quiet", "--no-index", ".").returncode == 0:
                return
            listing = "ls-files -z --others --ignored --exclude-standard --directory"
            done = _git(folder, *listing.split())
            fault = os.fsdecode(done.stderr).strip().partition("\n")[0] if done.returncode else ""
        except OSError as error:
            fault = error.strerror or "it did not start"
        if fault:
            yield Notice(str(folder), f"Git cannot say what it ignores, so all is read: {fault}")
        elif "./" not in (names := os.fsdecode(done.stdout).split("\0")):
            self._ignored |= {folder / name for name in names if name}


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    # A repository's own configuration can name a program to run as its file monitor.
    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    return subprocess.run(
        command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL, check=False
    )


def _may_hold_notes(path: Path) -> bool:
    """Caches and settings are not worth a line in the report. A large tree is not searched."""
    levels = os.walk(path)
    names = (name for _, _, files in islice(levels, _PEEKED_FOLDERS) for name in files)
    return is_note(path) or any(map(is_note, map(Path, names))) or any(levels)


def _left_out(path: Path, reason: str) -> Skipped:
    return Skipped(str(path), reason, faulty=False)
