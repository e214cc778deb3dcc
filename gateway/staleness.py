"""Marks the memories in a result whose files have changed since they were written."""

from collections.abc import Iterator

from brain.schemas.fields import Json
from brain.workspace.files import Workspace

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
        if hashes and workspace and workspace.look(hashes, contents=True) != hashes:
            memory["stale"] = True
    return result


def unhashed_in(result: Json) -> dict[str, list[str]]:
    """By memory, the files that are still waiting for a caller with a checkout to hash them."""
    return {m["id"]: m["unhashed"] for m in _memories_in(result) if "unhashed" in m}
