"""What a reader yields: records with their places, and what it had to leave out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from brain.schemas.fields import Json, explain
from brain.schemas.transfer import Record

M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True)
class Found:
    place: str
    record: Record
    project: str | None = None
    """None for the project that the command runs in."""
    label: str | None = None


@dataclass(frozen=True)
class Setting:
    place: str
    table: str
    name: str
    value: Any


@dataclass(frozen=True)
class Skipped:
    place: str
    reason: str
    faulty: bool = True
    """False for what is left out on purpose."""


@dataclass(frozen=True)
class Notice:
    """Something went in, but not quite as it was written."""

    place: str
    text: str


Item = Found | Setting | Skipped | Notice


@dataclass(frozen=True)
class Source:
    format: str
    items: Iterable[Item]


class Faulty(Exception):
    """A record or a file cannot be read. The message says why."""


def an_object(value: Any) -> Json:
    if not isinstance(value, dict):
        raise Faulty("It is not a JSON object.")
    return value


def checked(shape: type[M], value: Any) -> M:
    """A null counts as absent."""
    try:
        return shape.model_validate({k: v for k, v in an_object(value).items() if v is not None})
    except ValidationError as error:
        raise Faulty(explain(error, shape, "key")) from None


def guarded(place: str, read: Callable[..., Iterable[Item]], *given: Any) -> Iterator[Item]:
    """What `read(place, *given)` yields. A fault ends that, and nothing else."""
    try:
        yield from read(place, *given)
    except Faulty as fault:
        yield Skipped(place, str(fault))
