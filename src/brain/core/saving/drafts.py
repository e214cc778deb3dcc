"""A memory that a source wants stored."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from brain.core.memory import UNHASHED, Memory

INHERITED = {
    "scope": ("project",),
    "area": ("area", "ends_with", "standing"),
    **{name: (name,) for name in ("type", "tags", "files", "file", "priority", "topic")},
}
"""The arguments that a correction may leave out, and the fields that it then inherits."""


class Mode(Enum):
    SAVE = auto()
    """Someone says it now, so saying it again raises its priority."""
    IMPORT = auto()
    """It comes from a file, and is known by its text. Reading the file again changes nothing."""
    RESTORE = auto()
    """The same, but it is known by its id, and may be history."""


@dataclass(frozen=True)
class Draft:
    memory: Memory
    """With defaults for whatever the source did not state."""
    mode: Mode = Mode.SAVE
    supersedes: str | None = None
    stated: Collection[str] = frozenset(INHERITED)
    """The names of the arguments that the source gave."""
    seen: Mapping[str, str] = field(default_factory=dict)
    """The caller's hashes of files, for those that a correction inherits."""

    @property
    def is_plain(self) -> bool:
        """Whether only a memory with the same text could keep it from being added as it is."""
        return self.mode is Mode.SAVE and not (self.supersedes or self.memory.topic)

    def correcting(self, old: Memory) -> Memory:
        """Its memory with whatever it does not restate, and with none of the old hashes."""
        restated = {*self.stated} - ({"area"} if self.memory.area == old.area else set())
        unstated = [name for given in INHERITED.keys() - restated for name in INHERITED[given]]
        memory = replace(self.memory, **{name: getattr(old, name) for name in unstated})
        hashes = {**self.seen, **memory.file_hashes}
        return replace(
            memory, file_hashes={path: hashes.get(path, UNHASHED) for path in memory.files}
        )
