"""Marks the memories in a result whose files have changed since they were written."""

from collections.abc import Iterator

from brain.schemas.fields import Json
from brain.workspace.files import Workspace, look_at

_LISTS = ("results", "items", "notes", "history")


def _memories_in(result: Json) -> Iterator[Json]:
    for found in (result, *(item for key in _LISTS for item in result.get(key, ()))):
        if isinstance(found, dict):
            yield found


def mark_stale(result: Json, workspace: Workspace | None) -> Json:
    """The hashes are taken out either way. Without a checkout, nothing can be judged."""
    for memory in _memories_in(result):
        memory.pop("unhashed", None)
        hashes = memory.pop("fileHashes", None)
        if hashes and workspace and _have_changed(hashes, workspace):
            memory["stale"] = True
    return result


def _have_changed(hashes: dict[str, str], workspace: Workspace) -> bool:
    """Under BRAIN_PROJECT a name may start in a submodule, or in a repository in the folder."""
    changed = hashes.items() - workspace.look(hashes, contents=True).items()
    if changed:
        for top in [workspace.top] if workspace.in_submodule else workspace.repositories_inside():
            paths = {name: str(top / name) for name, _ in changed}
            changed -= look_at(paths, contents=True).items()
    return bool(changed)


def unhashed_in(result: Json) -> dict[str, list[str]]:
    """By memory, the files that are still waiting for a caller with a checkout to hash them."""
    return {m["id"]: m["unhashed"] for m in _memories_in(result) if "unhashed" in m}
