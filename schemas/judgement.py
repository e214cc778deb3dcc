"""The tools that weigh a task before it is done, and record how it went."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from brain.schemas.fields import LISTED, Files, Json, Maybe, Model, Name, Query, Request, text_of
from brain.schemas.history import LikelyFile, RevertedAttempt, Votes
from brain.schemas.memory import Summary
from brain.schemas.references import Referring
from brain.schemas.tool import Effect, Queue, Tool

Level = Literal["high", "medium", "low"]
Action = Literal["execute", "execute_and_record", "checkpoint_and_verify"]
Complexity = Literal["simple", "medium", "complex"]
Maturity = Literal["raw", "tested", "stable"]
Steps = Annotated[list[Annotated[str, text_of(2000)]], Field(max_length=50), LISTED]


class ConfidenceCheck(Request):
    task: Query


class Confidence(Model):
    confidence: float
    level: Level
    signals: list[str]
    recommendation: str
    limitation: str = Field(validation_alias="_limitation", serialization_alias="_limitation")


CONFIDENCE_CHECK = Tool(
    "confidence_check",
    "Quick heuristic score of a task, from its wording and the team's record. "
    "For lessons, capsules and a checkpoint, use plan.",
    ConfidenceCheck,
    Confidence,
    Queue.RECALL,
)


class PlanTask(Request):
    task: Query
    files: Files = Field(default_factory=list, description="Paths it will change")


class Subagent(Model):
    direction: str
    model: str
    prompt: str


class VerificationLoop(Model):
    max_retries: int
    threshold: float
    rule: str


class Citation(Model):
    id: str
    content: str
    truncated: Maybe[bool] = None
    author: str
    created_at: datetime


class CitedCapsule(Citation):
    maturity: Maturity
    streak: int
    advice: str


class CitedDecision(Citation):
    topic: str


class Plan(Referring):
    """What to do comes first, then the evidence, then how it was scored."""

    action: Action
    next_steps: list[str] = Field(default_factory=list)
    warnings: list[str]
    conflicts: list[Json] = Field(default_factory=list)
    checkpoint_id: Maybe[str] = None
    reverted: Maybe[list[RevertedAttempt]] = None
    """Commits that tried the same thing and were undone."""
    files: Maybe[list[LikelyFile]] = None
    """Where to start, in a project that has learned."""
    votes: Maybe[Votes] = None
    lessons: list[Citation]
    capsules: list[CitedCapsule]
    decisions: list[CitedDecision] = Field(default_factory=list)
    notes: list[Summary] = Field(default_factory=list)
    """The memories tied to the request's `files`."""
    findings: Maybe[list[Summary]] = None
    """What completed tasks like this one found."""
    confidence: float
    confidence_reason: str
    signals: list[str]
    task: str
    timestamp: datetime
    need_verification: bool
    verification_reason: str
    verification_loop: VerificationLoop | None
    detected_categories: list[str]
    should_split: bool
    split_reason: str
    subagents: list[Subagent]
    selected_model: str
    """The model for this kind of work."""
    model_reason: str
    complexity: Complexity
    budget: int | None
    budget_text: str
    model: str
    """The model for work of this size."""

    def memory_ids(self) -> Iterable[str]:
        return (
            one.id
            for part in (
                self.lessons,
                self.capsules,
                self.decisions,
                self.notes,
                self.findings or (),
            )
            for one in part
        )


PLAN = Tool(
    "plan",
    "Before risky or multi-step work: get an action, a budget, and the lessons, decisions, notes "
    "and leases that bear on it. May save a checkpoint. Not for trivial edits.",
    PlanTask,
    Plan,
    Queue.SESSION,
    Effect.WRITES,
)


class RecordOutcome(Request):
    task: Query
    success: bool
    summary: Annotated[str, text_of(10_000, blank=True)] = Field(
        default="", description="What happened, and why"
    )
    steps: Steps = Field(default_factory=list, description="What worked, in order")
    capsule_id: Name | None = Field(default=None, description="The capsule you followed")


class OutcomeRecorded(Model):
    success: bool
    capsule_id: Maybe[str] = None
    maturity: Maybe[Maturity] = None
    lesson_id: Maybe[str] = None
    id: Maybe[str] = None
    """Of the memory that this outcome was kept in."""
    message: Maybe[str] = None
    """Why a capsule that the caller may have expected was not counted."""
    error: Maybe[str] = None


RECORD_OUTCOME = Tool(
    "record_outcome",
    "Once after a task: a success with steps becomes a reusable capsule, a failure a lesson "
    "that plan cites. For a plain fact, use remember.",
    RecordOutcome,
    OutcomeRecorded,
    Queue.SESSION,
    Effect.WRITES,
    repeatable=False,
    durable=True,
)
