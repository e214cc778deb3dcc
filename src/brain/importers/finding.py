"""Finds the notes of a project that are worth importing unasked: agents' rules, and ADRs."""

import os
import re
import subprocess
from pathlib import Path

from brain.workspace.project import is_work_tree, without_repository

_RULES = ("CLAUDE.md", "AGENTS.md")
_AT_THE_TOP = (*_RULES, ".claude/CLAUDE.md")
_ADR_FOLDER = re.compile(
    r"\.?m?adrs?|(architectur(e|al)[-_ ])?decision(s|[-_ ](records|log))", re.I
)
_NO_RECORD = re.compile(r"readme|index|toc|([\d_-]*|adr[-_]\d*[-_]?)template", re.I)
_OF_OTHERS = {"node_modules", "site-packages", "vendor", "third_party", "fixtures", "testdata"}


def notes_of(root: Path, *, even_ignored: bool) -> list[Path]:
    """`even_ignored` adds the rules at the top that git ignores. Outside git, it looks near."""
    if is_work_tree(root):
        names = _known_to_git(root)
    else:
        near = (*root.glob("*/*.md"), *root.glob("doc*/*/*.md"))
        names = [path.relative_to(root) for path in near]
    if even_ignored or not is_work_tree(root):
        names += map(Path, _AT_THE_TOP)
    paths = {root / name for name in names if _is_wanted(name)}
    # A link in a cloned repository must not bring in a file from elsewhere on the machine.
    return sorted(p for p in paths if os.path.isfile(p) and p.resolve().is_relative_to(root))  # noqa: PTH113


def _known_to_git(root: Path) -> list[Path]:
    # A repository's own configuration can name a program to run as its file monitor.
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--others"]
    try:
        done = subprocess.run(
            [*command, "--exclude-standard", "*.md", "*.markdown"],
            cwd=root,
            env=without_repository(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
    except FileNotFoundError:  # Learning from git says that it is missing.
        return []
    return [Path(name) for name in os.fsdecode(done.stdout).split("\0") if name]


def _is_wanted(name: Path) -> bool:
    folders = name.parent.parts
    is_record = any(map(_ADR_FOLDER.fullmatch, folders)) and not _NO_RECORD.fullmatch(name.stem)
    return (name.name in _RULES or is_record) and _OF_OTHERS.isdisjoint(folders)
