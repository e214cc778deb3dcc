"""Asking what has happened in a project."""

from datetime import datetime
from typing import Annotated, Self

from pydantic import Field, model_validator

from brain.schemas.episodes import Cure, Kind, Source
from brain.schemas.fields import (
    NUMERIC,
    FilePath,
    LastMoment,
    Maybe,
    Model,
    Moment,
    Query,
    Request,
    text_of,
)
from brain.schemas.tool import Queue, Tool

MOST_ASKED = 5
FILES_IN_HISTORY, FILES_IN_PLAN = 10, 5
_QUERY_CHARS = 100_000
"""A whole bug report, with its logs."""


class AskHistory(Request):
    query: Annotated[str, text_of(_QUERY_CHARS, blank=True)] = Field(
        default="", description="A question, or a bug report"
    )
    file: FilePath | None = Field(default=None, description="A file or folder")
    since: Moment | None = Field(default=None, description="ISO 8601")
    until: LastMoment | None = None
    limit: Annotated[int, Field(ge=1, le=50), NUMERIC] = Field(
        default=10, description="1 to 50, default 10"
    )

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError("`since` is later than `until`; swap them")
        return self


class Happening(Model):
    """An episode, as an agent is shown it."""

    id: str
    kind: Kind
    source: Source
    at: datetime
    author: str
    text: str
    truncated: Maybe[bool] = None
    files: list[str]
    more_files: Maybe[int] = None
    session: Maybe[str] = None
    branch: Maybe[str] = None
    reverts: Maybe[list[str]] = None
    reverted_by: Maybe[str] = None
    learned_by: Maybe[str] = None
    """The token that sent it to a team gateway."""
    weak: Maybe[bool] = None


class LikelyFile(Model):
    path: str
    score: float
    """Its share of the likelihood among the candidates."""
    why: Maybe[str] = None


class Vote(Model):
    """What history says of one file. Only the ratios between files mean anything."""

    alike: float = 0
    """From the changes that read most like the whole query."""
    messages: float = 0
    """From all its changes' messages, matched with the query's first line."""
    events: float = 0
    """From the episodes that a search finds, by meaning too, unless they are weak."""


class Votes(Model):
    """For a caller that `locates`. Its side weighs them with the code, and takes them out."""

    files: dict[str, Vote] = Field(default_factory=dict)
    rarities: dict[str, float] = Field(default_factory=dict)
    """Of those of the query's terms that episodes have."""


class History(Model):
    events: list[Happening]
    files: list[LikelyFile]
    votes: Maybe[Votes] = None
    note: Maybe[str] = None
    degraded: Maybe[bool] = None
    hint: Maybe[str] = None


HISTORY = Tool(
    "history",
    "Search commits and past sessions: why code is as it is, what was tried, what happened when. "
    "Also names the files to start on for a bug or task.",
    AskHistory,
    History,
    Queue.RECALL,
)


class RevertedAttempt(Model):
    commit: str
    attempt: str
    files: list[str]
    reverted_by: str
    reason: str | None
    """What the revert's message says, if anything. `author` and `at` are the revert's too."""
    author: str
    at: datetime


class AskCompanions(Request):
    paths: list[FilePath] = Field(max_length=MOST_ASKED)


class Companion(Model):
    """`path` changed in `together` of the last `of` commits to `file`."""

    file: str
    path: str
    together: int
    of: int


class Companions(Model):
    companions: list[Companion]


COMPANIONS = Tool(
    "companions",
    "Name the files that nearly always change with these.",
    AskCompanions,
    Companions,
    Queue.RECALL,
)


class AskCures(Request):
    error: Query
    """The few lines of an output that say what went wrong."""


class PastCure(Model):
    cure: Cure
    source: Source
    session: str | None
    at: Moment


class Cures(Model):
    cures: list[PastCure]


CURES = Tool("cures", "Find what cured an error before.", AskCures, Cures, Queue.RECALL)
