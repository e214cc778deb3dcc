"""Turns a reply's references into marks on its memories. Tool calls and hooks both end here."""

from collections.abc import Iterator, Mapping
from typing import Any

from brain.core import memory_lines
from brain.core.validity import Validity, judge
from brain.workspace.anchoring import Anchors
from brain.workspace.files import Workspace
from brain.workspace.origins import Origins

Json = dict[str, Any]
_TEXTS = ("injection", "context")


def validities(references: Mapping[str, Json], workspace: Workspace | None) -> dict[str, Validity]:
    """Without a checkout, no change can be seen, and a branch is as others have reported it."""
    anchors = Anchors(workspace) if workspace else None
    origins = Origins(workspace, references.values())
    found = {}
    for memory_id, reference in references.items():
        origin = reference.get("origin")
        found[memory_id] = judge(
            anchors.changes(reference) if anchors else (),
            origin["branch"] if origin else None,
            origins.fate(reference) if origin else None,
            pinned=reference.get("pinned", False),
        )
    return found


def apply(result: Json, workspace: Workspace | None) -> Json:
    if judged := validities(result.pop("references", {}), workspace):
        for memory in _with_ids(result):
            if validity := judged.get(memory["id"]):
                memory.update(validity.keys())
        for key in _TEXTS:
            if key in result:
                result[key] = memory_lines.marked(result[key], judged, drops_abandoned=True)
        if "meta" in result:
            shown = result["meta"]["memoryIds"]
            shown[:] = [one for one in shown if not (one in judged and judged[one].abandoned)]
    return result


def _with_ids(value: Any) -> Iterator[Json]:
    if isinstance(value, dict) and isinstance(value.get("id"), str):
        yield value
    if isinstance(value, dict | list):
        for inner in list(value.values() if isinstance(value, dict) else value):
            yield from _with_ids(inner)
