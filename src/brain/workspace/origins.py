"""Notes the branch that a memory is saved on, and later finds what has become of that branch."""

from collections.abc import Mapping
from typing import Any

from brain.core.validity import Fate
from brain.workspace.files import Workspace


class Origins:
    """Serves one reply."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def fate(self, reference: Mapping[str, Any]) -> Fate | None:
        return None
