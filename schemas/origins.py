"""The branch that a memory comes from. It is stored and exported, so this is a file format."""

from typing import Annotated

from pydantic import Field

from brain.schemas.fields import FilePath, Maybe, Model, Name

_ObjectId = Annotated[str, Field(pattern=r"^[0-9a-f]{4,64}$")]


class Origin(Model):
    """Only for a branch other than the default."""

    branch: Name
    commit: Name
    """The branch's tip when the memory was saved."""
    defaults: Maybe[Annotated[list[_ObjectId], Field(max_length=3)]] = None
    """The default branch's tips at that time. What they already held is no sign of a merge."""
    unstarted: Maybe[bool] = None
    """Whether the branch had no commit of its own yet."""
    log: Maybe[_ObjectId] = None
    """Names the branch's reflog, which the clone that saved the memory keeps."""
    sample: Maybe[Annotated[dict[FilePath, _ObjectId], Field(max_length=8)]] = None
    """Some files as the branch had changed them, for clones that never fetch its commits."""
    replaces: Maybe[list[Name]] = None
    """The memories that it supersedes on its branch, and everywhere once that is merged."""
    abandoned: Maybe[bool] = None
    """As the clone that saved the memory has reported."""
