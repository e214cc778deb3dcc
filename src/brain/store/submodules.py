"""Lets a query read the projects of a checkout's submodules beside its own."""

import re
from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType

from brain.core.memory import Memory
from brain.schemas.paths import in_superproject

Submodules = Mapping[str, str]
"""Projects, each with the folder that it is checked out in."""
NONE: Submodules = MappingProxyType({})


def widened(sql: str, submodules: Submodules, *values: object) -> tuple[str, tuple[object, ...]]:
    """The query and its values, with `IN ($1, '')` taking in the submodules too.

    Without any, the text is unchanged, and so is its plan.
    """
    if not submodules:
        return sql, values
    wider = rf"= ANY (ARRAY[\1::text, ''] || ${len(values) + 1}::text[])"
    return re.sub(r"IN \((\$\d+), ''\)", wider, sql), (*values, list(submodules))


def as_seen_from_above(memory: Memory, submodules: Submodules) -> Memory:
    """With its files as the superproject names them. It is for showing, never for saving."""
    if (folder := submodules.get(memory.project)) is None:
        return memory
    return replace(
        memory,
        files=[in_superproject(name, folder) for name in memory.files],
        file=memory.file and in_superproject(memory.file, folder),
        file_hashes={in_superproject(n, folder): h for n, h in memory.file_hashes.items()},
        anchors=[a | {"path": in_superproject(a["path"], folder)} for a in memory.anchors],
        origin=None,  # The caller's side knows only the superproject's branches.
    )


def unrenamed(submodules: Submodules) -> Submodules:
    """The same projects, for reading memories that are to be saved again."""
    return dict.fromkeys(submodules, ".")
