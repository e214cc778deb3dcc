"""What a reply carries so that the caller's side, which sees the code, can judge its memories."""

from collections.abc import Iterable

from brain.schemas.fields import Json, Maybe, Model


class Reference(Model):
    """What one memory rests on."""

    anchors: Maybe[list[Json]] = None
    file_hashes: Maybe[dict[str, str]] = None
    """For the files that have no anchor."""
    text: Maybe[str] = None
    """The start of its text, if it has such files: see `Anchors.changes`."""
    origin: Maybe[Json] = None
    pinned: Maybe[bool] = None
    replaced_by: Maybe[dict[str, Json]] = None
    """The origins of the memories that take its place on their branches, by id."""


class Referring(Model):
    """A reply that shows memories."""

    references: Maybe[dict[str, Reference]] = None
    """By id, for a caller that `judges`. Its side turns them into marks, and takes them out."""

    def memory_ids(self) -> Iterable[str]:
        """Of the memories that it shows."""
        return ()
