"""The branch that a memory comes from. It is stored and exported, so this is a file format."""

from brain.schemas.fields import Model, Name


class Origin(Model):
    """Only for a branch other than the default."""

    branch: Name
    commit: Name
