"""The tools for the team's tasks."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import Field, model_validator

from brain.schemas.continuity import Done
from brain.schemas.fields import LISTED, NUMERIC, Maybe, Model, Name, Request, text_of
from brain.schemas.memory import Priority
from brain.schemas.records import DEFAULT_PRIORITY, FreeForm, TaskStatus, Text
from brain.schemas.tool import Effect, Nothing, Queue, Tool


class TaskUpdate(Request):
    task_id: Name | None = Field(default=None, description="Leave out to create a task")
    title: Annotated[str, text_of(2000)] | None = None
    status: TaskStatus | None = Field(default=None, description="pending hands it back")
    progress: FreeForm | None = Field(default=None, json_schema_extra={"type": "string"})
    details: Text | None = None
    depends_on: Annotated[list[Name], Field(max_length=100), LISTED] | None = Field(
        default=None, description="Ids of tasks to complete first"
    )
    claim: bool = Field(default=False, description="Take it; exactly one agent wins")
    timeout_ms: Annotated[int, Field(ge=1, le=30 * 86_400_000), NUMERIC] | None = Field(
        default=None, description="Time you may be idle, default 1200000"
    )
    priority: Priority | None = Field(default=None, description="Higher first, default 0.5")
    claim_next: bool = Field(default=False, description="Claim the first ready task")
    assign_to: Name | None = Field(default=None, description="Reserve it for this agent")
    override: bool = Field(default=False, description="As the lead, change another's task")

    @property
    def for_admins(self) -> bool:
        return self.override

    @model_validator(mode="after")
    def _asks_one_thing(self) -> "TaskUpdate":
        chosen = (self.task_id, self.title, self.details, self.depends_on, self.priority)
        if self.claim_next and any(given is not None for given in (*chosen, self.assign_to)):
            raise ValueError(
                "`claimNext` chooses the task, so give no `taskId`, `title`, `details`, "
                "`dependsOn`, `priority` or `assignTo`. Change a task in a call of its own"
            )
        if self.claim_next and self.status not in (None, "in_progress"):
            raise ValueError(f"`claimNext` starts a task, which cannot also be {self.status}")
        if self.assign_to and (self.claim or self.status not in (None, "pending")):
            raise ValueError("`assignTo` leaves a task pending, so give no `claim` or `status`")
        return self


class TaskUpdated(Model):
    success: bool
    task_id: str | None
    status: TaskStatus | None
    owner: str | None
    title: Maybe[str] = None
    details: Maybe[str] = None
    """These two come with `claimNext`."""
    notes: Maybe[list[str]] = None
    message: Maybe[str] = None
    error: Maybe[str] = None


TASK_UPDATE = Tool(
    "task_update",
    "Create, claim, report progress on, or finish a task. Claim before you start; put what "
    "you found in progress. Not for your own to-do list.",
    TaskUpdate,
    TaskUpdated,
    Queue.SESSION,
    Effect.WRITES,
    repeatable=False,
)


class TaskStatusRequest(Request):
    task_id: Name | None = Field(default=None, description="One task whole, even if finished")
    page: Annotated[int, Field(ge=1, le=1_000_000), NUMERIC] = Field(
        default=1, description="50 to a page"
    )
    ready: bool = Field(default=False, description="Only those you can claim, in order")


class TaskView(Model):
    index: int
    task_id: str
    title: str
    status: TaskStatus
    progress: Any
    details: str | None
    updated_at: datetime
    owner: str | None
    priority: float = DEFAULT_PRIORITY
    depends_on: Maybe[list[str]] = None
    blocked_by: Maybe[list[str]] = None
    attempts: Maybe[int] = None
    notes: Maybe[list[str]] = None
    truncated: Maybe[bool] = None


class Counts(Model):
    sessions: int
    decisions: int
    tasks: int
    pending_tasks: int


class TaskList(Model):
    pending_count: int
    tasks: list[TaskView]
    finished: list[TaskView] = Field(default_factory=list)
    """The last few that were completed, failed or cancelled."""
    stats: Counts
    message: Maybe[str] = None


TASK_STATUS = Tool(
    "task_status",
    "List open tasks with owners, progress and blockers, to choose or check one. At session "
    "start, inject has them.",
    TaskStatusRequest,
    TaskList,
    Queue.RECALL,
)

RESUME_CLAIMS = Tool(
    "resume_claims",
    "Undo what a session lost by being taken for dead.",
    Nothing,
    Done,
    Queue.SESSION,
)
