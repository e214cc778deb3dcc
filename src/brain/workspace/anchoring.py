"""Ties a memory to the code that it names, and later finds what has become of that code."""

from collections.abc import Iterable, Mapping
from typing import Any

from brain.core.validity import Change
from brain.workspace.files import Workspace, look_at


class Anchors:
    """Serves one reply."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def changes(self, reference: Mapping[str, Any]) -> list[Change]:
        hashes, workspace = reference.get("fileHashes", {}), self._workspace
        seen = workspace.look(hashes, contents=True)
        changed = hashes.items() - seen.items()
        if changed:
            # Under BRAIN_PROJECT a name may start in a submodule, or in a repository in the folder.
            for top in (
                [workspace.top] if workspace.in_submodule else workspace.repositories_inside()
            ):
                changed -= look_at({n: str(top / n) for n, _ in changed}, contents=True).items()
        return [Change("changed" if n in seen else "gone", n) for n, _ in sorted(changed)]


def anchors_for(workspace: Workspace, text: str, names: Iterable[str]) -> list[dict[str, Any]]:
    """The anchors, as JSON, of a memory with this text and these files, as they are now."""
    seen = workspace.look(names, contents=True)
    return [{"path": name, "fingerprint": found} for name, found in seen.items()]
