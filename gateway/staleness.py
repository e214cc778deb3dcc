"""Marks the memories in a result whose files have changed since they were written."""

from collections.abc import Iterator

from brain.schemas.fields import Json
from brain.workspace import judging
from brain.workspace.anchoring import Anchors
from brain.workspace.files import Workspace

_LISTS = ("results", "items", "notes", "history")


def _memories_in(result: Json) -> Iterator[Json]:
    for found in (result, *(item for key in _LISTS for item in result.get(key, ()))):
        if isinstance(found, dict):
            yield found


def mark_stale(result: Json, workspace: Workspace | None) -> Json:
    """Judges a result's memories, and takes out what that was done by."""
    hashes = {m.get("id", ""): m.pop("fileHashes", None) for m in _memories_in(result)}
    for memory in _memories_in(result):
        memory.pop("unhashed", None)
    if "references" not in result:  # It comes from an earlier release, which knows only hashes.
        result["references"] = {key: {"fileHashes": one} for key, one in hashes.items() if one}
    if workspace:
        _show_moves(result, workspace)
    return judging.apply(result, workspace)


def _show_moves(result: Json, workspace: Workspace) -> None:
    """A memory keeps the names with which it was saved, for checkouts that still have them."""
    anchors = Anchors(workspace)
    for memory in _memories_in(result):
        if reference := (result["references"] or {}).get(memory.get("id")):
            now = anchors.moves(reference)
            if now and memory.get("files"):
                memory["files"] = [now.get(name, name) for name in memory["files"]]
            if memory.get("file") in now:
                memory["file"] = now[memory["file"]]


def unhashed_in(result: Json) -> dict[str, list[str]]:
    """By memory, the files that are still waiting for a caller with a checkout to hash them."""
    return {m["id"]: m["unhashed"] for m in _memories_in(result) if "unhashed" in m}
