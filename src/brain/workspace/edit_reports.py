"""Tells other clones, which cannot look for themselves, what is unmerged in this work tree.

It covers the files that an edit hook has announced. An announcement proves nothing, since the edit
may never happen: a file is reported only while it is found changed.
"""

import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from brain.schemas.paths import DELETED
from brain.workspace import journals
from brain.workspace.files import look_at
from brain.workspace.git_objects import GitFailed
from brain.workspace.unmerged import unmerged_changes
from brain.workspace.worktrees import TooLarge, Tree, digest, signature

_MOST_FILES = 200
_AT_ONCE = 25
_AWAITED_S = 86_400
"""How long a file that shows no change is still looked at. Its edit may be awaiting permission."""
_JOURNAL = "edited"


def announce(tree: Tree, files: Mapping[str, str]) -> None:
    """`files` gives each name with its path in the work tree."""
    with journals.changing(tree.journals / _JOURNAL, _MOST_FILES) as entries:
        for name, path in files.items():
            entries[name] = entries.pop(name, {}) | {"path": path, "at": time.time()}


def report(tree: Tree, deadline: float) -> dict[str, str] | None:
    """See `Worktree.unmerged`. Git runs only if a file has changed or a branch has moved."""
    journal = tree.journals / _JOURNAL
    if not (entries := journals.read(journal)):
        return None
    refs = (f"{tree.common}/{ref}" for branch in tree.default_branches() for ref in branch)
    packs = (f"{tree.common}/{name}" for name in ("packed-refs", "reftable/tables.list"))
    branches = f"{tree.head_signature()} {signature([*refs, *packs])}"
    states = {
        name: digest(f"{branches} {signature([f'{tree.root}/' + entry['path']])}")
        for name, entry in entries.items()
    }
    outdated = [name for name in reversed(entries) if entries[name].get("looked") != states[name]]
    with suppress(GitFailed):  # What is left over is reported once a later call has got to it.
        for start in range(0, len(outdated), _AT_ONCE):
            batch = {name: states[name] for name in outdated[start : start + _AT_ONCE]}
            files = {name: entries[name]["path"] for name in batch if name in entries}
            entries = _save(journal, batch, _unmerged(tree, files, deadline))
    return {
        name: entry["content"]
        for name, entry in entries.items()
        if entry.get("content") and entry["looked"] == states.get(name)
    }


def _save(journal: Path, states: dict[str, str], unmerged: dict[str, str]) -> journals.Entries:
    with journals.changing(journal, _MOST_FILES) as entries:
        for name in states.keys() & entries.keys():
            entry = entries[name]
            # One that was reported stays for now, so that there is a report to take it back in.
            is_settled = not entry.get("content") and name not in unmerged
            entry |= {"looked": states[name], "content": unmerged.get(name)}
            if is_settled and time.time() - entry["at"] > _AWAITED_S:
                del entries[name]
    return entries


def _unmerged(tree: Tree, files: Mapping[str, str], deadline: float) -> dict[str, str]:
    contents = {}
    for path in files.values():
        with suppress(TooLarge):
            contents[path] = {tree: tree.content(path)}
    changed = {
        found.path for found in unmerged_changes(tree, contents, deadline, for_other_clones=True)
    }
    paths = {name: f"{tree.root}/{path}" for name, path in files.items() if path in changed}
    return dict.fromkeys(paths, DELETED) | look_at(paths, contents=True)
