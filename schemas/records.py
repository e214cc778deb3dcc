"""Sessions and tasks whole, as they are stored, archived and exported. This is a file format."""

import json
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from brain.schemas.fields import MAX_CONTENT_CHARS, Model, Moment, Name, check_text, text_of

DEFAULT_TIMEOUT_MS = 20 * 60 * 1000
DEFAULT_PRIORITY = 0.5
TaskStatus = Literal["pending", "in_progress", "completed", "failed", "cancelled"]
Text = Annotated[str, text_of(MAX_CONTENT_CHARS, blank=True)]


def _storable(value: Any) -> Any:
    if not isinstance(value, str | int | float | list | dict) or isinstance(value, bool):
        raise ValueError("should be text")
    check_text(as_text(value), MAX_CONTENT_CHARS, blank=True)
    json.dumps(value, allow_nan=False)
    return value


def as_text(value: Any) -> str:
    """A free-form value on one line."""
    match value:
        case dict():
            return "; ".join(f"{key}: {as_text(item)}" for key, item in value.items())
        case list():
            return "; ".join(map(as_text, value))
    return "" if value is None else str(value)


FreeForm = Annotated[Any, AfterValidator(_storable)]
"""Usually text. A number, list or object is kept as it was given."""


class Entry(Model):
    id: Name
    kind: Literal["buffer", "checkpoint"]
    text: Text
    at: Moment
    closed_at: Moment | None = None


class SessionRecord(Model):
    id: Name
    agent: Name
    user_info: FreeForm | None = None
    current_tasks: list[Text] | None = None
    pending_todos: list[Text] | None = None
    conclusions: list[Text] | None = None
    created_at: Moment
    updated_at: Moment
    entries: list[Entry] = Field(default_factory=list)


class TaskRecord(Model):
    id: Name
    title: Text
    status: TaskStatus = "pending"
    progress: FreeForm | None = None
    details: Text | None = None
    depends_on: list[Name] = Field(default_factory=list)
    author: Name
    owner: Name | None = None
    """Who has claimed or ended it or, while it is pending, to whom it is assigned."""
    owner_session: Name | None = None
    timeout_ms: int = Field(default=DEFAULT_TIMEOUT_MS, gt=0, lt=2**40)
    attempts: int = Field(default=0, ge=0, lt=2**30)
    taken_from: list[Name] = Field(default_factory=list)
    notes: list[Text] = Field(default_factory=list)
    # Left out at its default, so that a gateway from before priorities takes the record.
    priority: float = Field(
        default=DEFAULT_PRIORITY, ge=0, le=1, exclude_if=lambda given: given == DEFAULT_PRIORITY
    )
    created_at: Moment
    updated_at: Moment


class Archive(Model):
    """The file that `cleanup` writes."""

    format: Literal["brain-archive"] = "brain-archive"
    version: Literal[1] = 1
    project: str
    archived_at: datetime
    sessions: list[SessionRecord]
