"""`brain.drafts` is now `brain.atomic_files`."""

from brain.atomic_files import replacing

__all__ = ["replacing"]
