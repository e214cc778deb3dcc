"""What has happened in a project, as readers of git and of transcripts send it to the store."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from brain.schemas.fields import FilePath, Maybe, Model, Moment, Name, Request, text_of
from brain.schemas.memory import LONG_WRITE_S
from brain.schemas.tool import Effect, Queue, Tool

EPISODE_CHARS = 6000
LINE_CHARS = 1000
MOST_FILES = 10_000
MOST_EPISODES = 500
"""In one call."""
MOST_IDS = 5000
Source = Literal["git", "claude-code", "codex"]
Kind = Literal["commit", "turn"]
_Line = Annotated[str, text_of(LINE_CHARS)]


def _left_out_when_empty(value: object) -> bool:
    return not value


class Cure(Model):
    """A command failed, something was done, and then the command worked."""

    model_config = ConfigDict(extra="forbid")

    command: _Line
    error: _Line
    steps: list[_Line] = Field(default_factory=list, max_length=10)
    """The commands that were run between the failure and the success."""
    files: list[FilePath] = Field(default_factory=list, max_length=10)
    """Those that were edited meanwhile."""
    account: Maybe[_Line] = None
    """What the agent said of it."""


class Episode(Model):
    """A commit, or one turn of a session. Its id is the same each time that it is read."""

    model_config = ConfigDict(extra="forbid")

    id: Name
    """A commit's full hash, or a turn's host, session and place in that session."""
    source: Source
    at: Moment
    author: Name
    text: Annotated[str, text_of(EPISODE_CHARS, blank=True)]
    files: list[FilePath] = Field(default_factory=list, max_length=MOST_FILES)
    """Those that it changed, by the names that they had afterwards."""
    renames: dict[FilePath, FilePath] = Field(
        default_factory=dict, max_length=MOST_FILES, exclude_if=_left_out_when_empty
    )
    """From the old name to the new."""
    reverts: list[Name] = Field(
        default_factory=list, max_length=50, exclude_if=_left_out_when_empty
    )
    """The ids of the commits that it undoes."""
    session: Maybe[Name] = None
    branch: Maybe[Name] = None
    cures: list[Cure] = Field(default_factory=list, max_length=10, exclude_if=_left_out_when_empty)
    correction: Maybe[_Line] = None
    """The user's words, if they set a rule for the future."""

    @property
    def kind(self) -> Kind:
        return "commit" if self.source == "git" else "turn"


Bookmarks = dict[Name, Annotated[str, text_of(200_000)]]
"""How far each clone or transcript has been read. Only its reader understands the text."""


class Learn(Request):
    kind: Kind
    episodes: list[Episode] = Field(default_factory=list, max_length=MOST_EPISODES)
    bookmarks: Bookmarks = Field(default_factory=dict, max_length=MOST_IDS)

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if any(episode.kind != self.kind for episode in self.episodes):
            raise ValueError(f"`episodes` has one that is not a {self.kind}")
        return self

    @property
    def patience_s(self) -> float:
        return LONG_WRITE_S + 10


class Learned(Model):
    success: bool = True
    added: int = 0
    updated: int = 0
    """A turn that was read before it had ended."""
    suggested: int = 0


LEARN = Tool(
    "learn",
    "Store episodes, and with them how far their sources have been read.",
    Learn,
    Learned,
    Queue.SESSION,
    Effect.WRITES,
)


class Unlearn(Request):
    kind: Kind
    ids: list[Name] | None = Field(default=None, max_length=MOST_IDS)
    """Without them, every episode and bookmark of that kind. Of turns, only the caller's own."""

    @property
    def patience_s(self) -> float:
        return LONG_WRITE_S + 10


class Unlearned(Model):
    success: bool = True
    removed: int
    more: bool
    """Whether the call must be repeated to remove the rest."""


UNLEARN = Tool("unlearn", "Remove episodes.", Unlearn, Unlearned, Queue.SESSION, Effect.ERASES)


class AskProgress(Request):
    kind: Kind
    ids: list[Name] = Field(default_factory=list, max_length=MOST_IDS)
    bookmarks: list[Name] = Field(default_factory=list, max_length=MOST_IDS)


class Progress(Model):
    count: int
    """Of the project's episodes of that kind."""
    known: list[str]
    """Those of `ids` that are stored."""
    without_files: list[str]
    """Those of `known` that name no file, as when a shallow or partial clone has sent them."""
    bookmarks: dict[str, str]


LEARNING_PROGRESS = Tool(
    "learning_progress", "Say what has been learned already.", AskProgress, Progress, Queue.RECALL
)
