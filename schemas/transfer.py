"""Records on their way into or out of a brain. With `Header` and `End`, this is a file format."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field

from brain.schemas.anchors import Anchor
from brain.schemas.episodes import Episode
from brain.schemas.fields import (
    MAX_CONTENT_CHARS,
    NUMERIC,
    FilePath,
    Maybe,
    Model,
    Moment,
    Name,
    Request,
    text_of,
)
from brain.schemas.judgement import Maturity
from brain.schemas.memory import LONG_WRITE_S, MemoryType, Scope
from brain.schemas.origins import Origin
from brain.schemas.records import Entry, SessionRecord, TaskRecord
from brain.schemas.review import ReviewState
from brain.schemas.tool import Effect, Nothing, Queue, Tool

EXPORT_VERSION = 2
MAX_BATCH = 250
Clamped = Annotated[float, NUMERIC, AfterValidator(lambda value: min(1.0, max(0.0, value)))]
Count = Annotated[int, Field(ge=0, lt=2**30)]
Outcome = Literal["added", "updated", "present", "retired"]
Part = Literal["global", "memories", "sessions", "entries", "tasks", "episodes"]


class _Strict(Model):
    model_config = ConfigDict(extra="forbid")


class CapsuleStanding(_Strict):
    maturity: Maturity
    streak: Count
    successes: Count
    failures: Count


class MemoryLine(_Strict):
    record: Literal["memory"] = "memory"
    id: Name | None = None
    """Without one, the memory is known by its text."""
    scope: Scope = "project"
    type: MemoryType = "conclusion"
    area: Literal["knowledge", "habit", "persona", "preference", "experience"] = "knowledge"
    # A decision or an outcome is stored with more than its caller's `content`.
    content: Annotated[str, text_of(5 * MAX_CONTENT_CHARS)]
    topic: Name | None = None
    tags: list[Name] = Field(default_factory=list)
    files: list[FilePath] = Field(default_factory=list)
    file_hashes: dict[FilePath, Annotated[str, text_of(200, blank=True)]] = Field(
        default_factory=dict
    )
    file: FilePath | None = None
    priority: Clamped = 0.5
    author: Name | None = None
    source: Name = "import"
    session: Name
    created_at: Moment | None = None
    superseded_at: Moment | None = None
    superseded_by: Name | None = None
    supersedes: Name | None = None
    uses: Count = 0
    standing: CapsuleStanding | None = None
    # Left out when empty, so that a gateway from before them takes the record.
    anchors: list[Anchor] = Field(default_factory=list, exclude_if=lambda given: not given)
    origin: Maybe[Origin] = None
    pinned: bool = Field(default=False, exclude_if=lambda given: not given)
    review_state: Maybe[ReviewState] = None
    stands_with: list[Name] = Field(default_factory=list, exclude_if=lambda given: not given)


class SessionLine(SessionRecord, _Strict):
    record: Literal["session"] = "session"
    entries: list[Entry] = Field(default_factory=list, max_length=0, exclude=True)
    """They follow as records of their own, since a session may have any number."""


class EntryLine(Entry, _Strict):
    record: Literal["entry"] = "entry"
    session: Name
    agent: Name


class TaskLine(TaskRecord, _Strict):
    record: Literal["task"] = "task"


class EpisodeLine(Episode):
    record: Literal["episode"] = "episode"
    learner: Maybe[Name] = None
    """The token that sent it."""


class NotePiece(_Strict):
    """A note, or a run of a long note's parts. A part's id is its `core.notes.part_key`."""

    record: Literal["note"] = "note"
    file: FilePath
    at: Moment
    outline: list[Name]
    """The keys of all the note's parts."""
    parts: list[MemoryLine] = Field(max_length=MAX_BATCH)
    first: bool = True
    last: bool = True


Line = MemoryLine | SessionLine | EntryLine | TaskLine | EpisodeLine
Record = Line | NotePiece


class Header(Model):
    """An export's first line."""

    format: Literal["brain-export"] = "brain-export"
    version: int = EXPORT_VERSION
    exported_at: datetime
    all_projects: bool
    projects: dict[Name, Name | None]
    """Each project's id and label."""


class End(Model):
    """An export's last line. Without it the file has been cut short."""

    record: Literal["end"] = "end"
    count: int


class ImportRecords(Request):
    records: list[Annotated[Record, Field(discriminator="record")]] = Field(max_length=MAX_BATCH)
    dry_run: bool = False

    @property
    def patience_s(self) -> float:
        return LONG_WRITE_S + 10


class Imported(Model):
    success: bool = True
    counts: dict[str, dict[Outcome, int]] = Field(default_factory=dict)
    refused: dict[int, str] = Field(default_factory=dict)
    """The reason for each record that was not taken, by its index."""
    left_out: dict[int, str] = Field(default_factory=dict)
    """The same for sound records whose changes were not taken. They count as present."""
    remarks: list[str] = Field(default_factory=list)
    """What the user should look at."""

    def count(self, kind: str, outcome: Outcome, number: int = 1) -> None:
        if number:
            tally = self.counts.setdefault(kind, {})
            tally[outcome] = tally.get(outcome, 0) + number


def kind_of(line: Line) -> str:
    """What a record is counted under."""
    if isinstance(line, MemoryLine):
        return "decisions" if line.topic else "capsules" if line.standing else "memories"
    return "entries" if line.record == "entry" else f"{line.record}s"


IMPORT_RECORDS = Tool(
    "import_records",
    "Take in a batch of records. Those that are here already are left as they are.",
    ImportRecords,
    Imported,
    Queue.SESSION,
    Effect.WRITES,
    durable=True,
    for_admins=True,  # Records name their own authors.
)


class ExportRecords(Request):
    part: Part
    after: Name | None = None
    """The last page's `next`."""


class Exported(Model):
    records: list[Annotated[Line, Field(discriminator="record")]]
    next: str | None
    """None once a page is empty."""


EXPORT_RECORDS = Tool(
    "export_records",
    "Read one page of the project's records, or of the global memories.",
    ExportRecords,
    Exported,
    Queue.RECALL,
)


class Projects(Model):
    projects: dict[str, str | None]


LIST_PROJECTS = Tool(
    "list_projects", "Name every project, with its label.", Nothing, Projects, Queue.RECALL
)
