"""What the caller's side has read from git about its work tree and the others beside it."""

from typing import Annotated, Literal

from pydantic import Field

from brain.schemas.fields import FilePath, Model, Name

_Id = Annotated[str, Field(pattern="^[0-9a-f]{8,64}$")]


class Collision(Model):
    """Another work tree of the caller's repository has changed a file, and it is not merged."""

    file: FilePath
    worktree: _Id
    branch: Name
    change: Literal["added", "changed", "deleted"]
    committed: bool


class Worktree(Model):
    id: _Id
    """Stands for the machine and the folder, without giving either away."""
    clone: _Id
    """The same for the git folder that it shares with its repository's other work trees."""
    collisions: list[Collision] = Field(default_factory=list, max_length=2000)
    unmerged: dict[FilePath, Name] | None = Field(default=None, max_length=1000)
    """For other clones: the files edited here whose change is not merged, each with its content's
    hash as in `Caller.seen`, or DELETED. It replaces the last report. None makes no report."""
    tickets: dict[FilePath, Name] = Field(default_factory=dict, max_length=5000)
    """For each file that is about to be leased automatically, what will end that lease."""
