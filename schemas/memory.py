"""The tools that store, correct and erase memories, and that read them by id or by page."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Literal

from pydantic import AliasChoices, Field

from brain.schemas.continuity import Done
from brain.schemas.fields import (
    MAX_CONTENT_CHARS,
    NUMERIC,
    Content,
    Files,
    Json,
    Maybe,
    Model,
    Moment,
    Name,
    Request,
    Tags,
)
from brain.schemas.references import Referring
from brain.schemas.tool import Effect, Nothing, Queue, Tool

MemoryType = Literal["skill", "task", "config", "conclusion", "lesson"]
Area = Literal["knowledge", "session", "habit", "persona", "preference"]
Scope = Literal["project", "global"]
Priority = Annotated[float, Field(ge=0, le=1), NUMERIC]
LONG_WRITE_S = 40
"""The limit on a write in Postgres, which takes several seconds to index the longest note."""


class Summary(Model):
    """A memory as lists and searches show it."""

    id: str
    type: MemoryType
    content: str
    truncated: Maybe[bool] = None
    priority: float
    created_at: datetime
    source: str
    author: str
    area: Maybe[str] = None
    scope: Maybe[Scope] = None
    tags: Maybe[list[str]] = None
    files: Maybe[list[str]] = None
    file: Maybe[str] = None
    stale: Maybe[bool] = None
    file_hashes: Maybe[dict[str, str]] = None
    """For the caller's side, which turns it into `stale`."""
    unhashed: Maybe[list[str]] = None
    """Files that the caller's side is asked to hash."""
    superseded_by: Maybe[str] = None


def _patience_for(content: str) -> float:
    return LONG_WRITE_S + 10 if len(content) > 10_000 else 0


class Remember(Request):
    content: Content = Field(
        description=f"One self-contained fact, up to {MAX_CONTENT_CHARS} chars"
    )
    type: MemoryType = Field(default="conclusion", description="Default conclusion")
    area: Area = Field(
        default="knowledge",
        description="Default knowledge. session is dropped at session end; "
        "habit, persona and preference are always injected",
    )
    scope: Scope = Field(default="project", description="Default project; global for all projects")
    tags: Tags = Field(default_factory=list)
    files: Files = Field(default_factory=list, description="Paths it is about")
    priority: Priority = Field(default=0.5, description="0 to 1, default 0.5")
    supersedes: Name | None = Field(
        default=None, description="Id of the memory this corrects; what you leave out is kept"
    )
    session: Name | None = Field(default=None, description="Groups notes of one piece of work")
    created_at: Moment | None = Field(default=None, description="ISO 8601, default now")

    @property
    def patience_s(self) -> float:
        return _patience_for(self.content)


class Related(Model):
    id: str
    content: str
    truncated: Maybe[bool] = None


class Remembered(Model):
    success: bool
    id: Maybe[str] = None
    duplicate: Maybe[bool] = None
    related: Maybe[list[Related]] = None
    related_note: Maybe[str] = None
    """Why `related` may be incomplete."""
    degraded: Maybe[bool] = None
    """Set if `related` could not be looked for at all."""
    superseded: Maybe[str] = None
    error: Maybe[str] = None


REMEMBER = Tool(
    "remember",
    "Store a fact, lesson or preference for the team. Check `related` in the result for ones it "
    "contradicts, and supersede those. Not for secrets or what the code says.",
    Remember,
    Remembered,
    Queue.SESSION,
    Effect.WRITES,
    durable=True,
)


class ById(Request):
    id: Name = Field(description="A memory's id")


class Version(Summary):
    superseded_at: Maybe[datetime] = None


class Whole(Referring):
    """Everything about a memory, or `success: false`."""

    success: bool
    error: Maybe[str] = None
    id: str
    type: Maybe[MemoryType] = None
    content: Maybe[str] = None
    topic: Maybe[str] = None
    area: Maybe[str] = None
    scope: Maybe[Scope] = None
    tags: Maybe[list[str]] = None
    files: Maybe[list[str]] = None
    file: Maybe[str] = None
    priority: Maybe[float] = None
    author: Maybe[str] = None
    source: Maybe[str] = None
    session: Maybe[str] = None
    created_at: Maybe[datetime] = None
    access_count: Maybe[int] = None
    stale: Maybe[bool] = None
    file_hashes: Maybe[dict[str, str]] = None
    unhashed: Maybe[list[str]] = None
    standing: Maybe[Json] = None
    superseded_at: Maybe[datetime] = None
    superseded_by: Maybe[str] = None
    review_state: Maybe[str] = None
    history: Maybe[list[Version]] = None

    def memory_ids(self) -> Iterable[str]:
        return [self.id, *(version.id for version in self.history or ())]


GET = Tool(
    "get",
    "Read one memory whole, with its history. Use it when a hit is truncated; without an id, "
    "search.",
    ById,
    Whole,
    Queue.RECALL,
)


class ListMemories(Request):
    page: Annotated[int, Field(ge=1, le=1_000_000), NUMERIC] = Field(
        default=1, description="Default 1"
    )
    page_size: Annotated[int, Field(ge=1, le=100), NUMERIC] = Field(
        default=20,
        validation_alias=AliasChoices("pageSize", "limit"),
        description="1 to 100, default 20; also called limit",
    )
    type: MemoryType | None = None
    sort_by: Literal["priority", "created"] = Field(
        default="priority", description="Descending; default priority"
    )
    tags: Tags = Field(default_factory=list, description="Must have all of these")
    area: Literal[Area, "experience"] | None = Field(
        default=None, description="experience: capsules"
    )


class Page(Referring):
    items: list[Summary]
    total: int
    page: int
    page_size: int

    def memory_ids(self) -> Iterable[str]:
        return (item.id for item in self.items)


LIST = Tool(
    "list",
    "Page through live memories, to browse or audit them. To answer a question, search instead.",
    ListMemories,
    Page,
    Queue.RECALL,
)


class Forget(ById):
    all_versions: bool = Field(default=False, description="Erase its whole history too")

    @property
    def patience_s(self) -> float:
        return LONG_WRITE_S if self.all_versions else 0


class Forgotten(Model):
    success: bool
    id: str
    erased: Maybe[list[str]] = None
    """Every version that was erased, if there were several."""
    earlier_versions: Maybe[list[str]] = None
    """Those that remain."""
    message: Maybe[str] = None
    error: Maybe[str] = None


FORGET = Tool(
    "forget",
    "Erase a memory for good. Use it for what should never have been stored; "
    "for an outdated fact, remember the new one with supersedes.",
    Forget,
    Forgotten,
    Queue.SESSION,
    Effect.ERASES,
    durable=True,
)


class ByIds(Request):
    ids: list[Name] = Field(max_length=1000)


class TiedFiles(Model):
    files: list[str]


FILES_OF = Tool("files_of", "The files that memories are tied to.", ByIds, TiedFiles, Queue.SESSION)
FILL_HASHES = Tool(
    "fill_hashes",
    "Give memories the file hashes that they lack, from what the caller has seen.",
    ByIds,
    Done,
    Queue.SESSION,
    Effect.WRITES,
)


class SaveDecision(Request):
    topic: Name = Field(description="What was decided on; reuse it to change the decision")
    content: Content = Field(description="The decision and its reason")
    source: Name = Field(default="mcp", description="Where it came from, default mcp")

    @property
    def patience_s(self) -> float:
        return _patience_for(self.content)


class DecisionSaved(Referring):
    success: bool
    session_id: str
    memory_id: str
    topic: str
    duplicate: bool
    related: list[Related] = Field(default_factory=list)
    """The decisions in force that it may contradict."""
    related_note: Maybe[str] = None
    superseded: Maybe[str] = None
    message: Maybe[str] = None

    def memory_ids(self) -> Iterable[str]:
        return (one.id for one in self.related)


SAVE_DECISION = Tool(
    "save_decision",
    "Record a decision the team should follow. It supersedes the last one on the same topic. "
    "For a plain fact, use remember.",
    SaveDecision,
    DecisionSaved,
    Queue.SESSION,
    Effect.WRITES,
    durable=True,
)


class MostUsed(Model):
    id: str
    type: MemoryType
    access_count: int
    priority: float
    snippet: str


class Stats(Model):
    total: int
    total_tokens: int
    by_type: dict[str, int]
    top_by_access: list[MostUsed]
    oldest_memory: datetime | None
    newest_memory: datetime | None
    avg_age_days: float
    corruption_files: list[str]
    """Always empty: brain v1.2.0's callers read it."""
    last_modified: datetime | None
    pending_embeddings: int
    project: str


MEMORY_STATS = Tool(
    "memory_stats",
    "Count the project's memories. For faults, use healthcheck.",
    Nothing,
    Stats,
    Queue.RECALL,
)
