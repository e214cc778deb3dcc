"""What the caller's side has read from git about its work tree and the others beside it."""

from pydantic import Field

from brain.schemas.fields import FilePath, Model, Name


class Collision(Model):
    """Another work tree of the caller's repository has changed a file, and it is not merged."""

    file: FilePath
    worktree: Name
    branch: Name
    change: Name
    """One of added, changed and deleted."""
    committed: bool


class Worktree(Model):
    id: Name
    """Stands for the machine and the folder, without giving either away."""
    clone: Name
    """The same for the git folder that it shares with its repository's other work trees."""
    collisions: list[Collision] = Field(default_factory=list, max_length=2000)
    unmerged: dict[FilePath, Name] | None = Field(default=None, max_length=1000)
    """For other clones: the files edited here whose change is not merged, each with its content's
    hash as in `Caller.seen`. It replaces the last report. None if nothing is being reported."""
    tickets: dict[FilePath, Name] = Field(default_factory=dict, max_length=5000)
    """For each file that is about to be leased automatically, what will end that lease."""
