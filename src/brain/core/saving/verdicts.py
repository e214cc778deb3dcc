"""What becomes of a draft."""

from dataclasses import dataclass

from brain.core.memory import Memory


@dataclass(frozen=True)
class Add:
    memory: Memory
    """It is already superseded if it arrives as history."""
    superseded: tuple[Memory, ...] = ()
    """The stored memories that it takes the place of, as they are afterwards."""
    replaced: tuple[Memory, ...] = ()
    """Those whose place it takes only on its branch, and which stay as they are."""


@dataclass(frozen=True)
class Repeat:
    """A stored memory says it already."""

    memory: Memory
    """That memory, as it is afterwards."""
    superseded: tuple[Memory, ...] = ()
    replaced: tuple[Memory, ...] = ()


@dataclass(frozen=True)
class Refuse:
    reason: str


Verdict = Add | Repeat | Refuse
