"""How far a memory can be trusted, given what the caller now sees, and how that is marked.

Hooks import this, so it uses the standard library only.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

Fate = Literal["merged", "unmerged", "abandoned"]
"""What has become of the branch on which a memory was saved."""


class Change(NamedTuple):
    """Something that a memory is anchored to is no longer as it was."""

    how: Literal["changed", "gone"]
    path: str
    symbol: str | None = None

    @property
    def subject(self) -> str:
        return f"{self.symbol} in {self.path}" if self.symbol else self.path


class Validity(NamedTuple):
    changes: Sequence[Change] = ()
    branch: str | None = None
    """Set until that branch is merged."""
    abandoned: bool = False
    pinned: bool = False
    superseded_by: str | None = None
    """A memory that takes its place in the caller's work tree, though not yet everywhere."""

    @property
    def void(self) -> bool:
        """Whether it is kept from an agent that has not asked for it."""
        return self.abandoned or self.superseded_by is not None

    @property
    def stale(self) -> bool:
        return bool(self.changes)

    def keys(self) -> dict[str, Any]:
        """Its marks, as keys of a memory in a result. A fresh memory has none."""
        reason = "; ".join(f"{c.subject} {_SAID[c.how]}" for c in self.changes[:_NAMED])
        marks = {"stale": self.stale, "staleReason": reason, "branch": self.branch}
        marks |= {"abandoned": self.abandoned, "pinned": self.pinned}
        marks |= {"supersededBy": self.superseded_by}
        return {key: value for key, value in marks.items() if value}


_NAMED = 3
_SAID = {"changed": "has changed", "gone": "is gone"}


def judge(
    changes: Sequence[Change],
    branch: str | None,
    fate: Fate | None,
    *,
    pinned: bool,
    superseded_by: str | None = None,
) -> Validity:
    """`fate` is None if the caller cannot tell, and then the branch is taken to be open."""
    if superseded_by:  # The code here is what that one describes.
        changes = ()
    if pinned or branch is None or fate == "merged":
        return Validity(changes, pinned=pinned, superseded_by=superseded_by)
    # The code of a branch that was never merged is missing here, and that is no news.
    abandoned = fate == "abandoned"
    return Validity(() if abandoned else changes, branch, abandoned, superseded_by=superseded_by)
