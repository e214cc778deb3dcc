"""What ties a memory to code. It is stored and exported, so this is a file format."""

from brain.schemas.fields import FilePath, Maybe, Model, Name


class Anchor(Model):
    """A definition or key that a memory names, or a whole file, as it was when that was saved."""

    path: FilePath
    symbol: Maybe[Name] = None
    fingerprint: Name
    hash: Maybe[Name] = None
    """Of the whole file. While that is the same, nothing needs to be parsed."""
    commit: Maybe[Name] = None
