"""What a task leaves in memory when it ends."""

from brain.core.memory import Memory
from brain.core.passages import excerpt
from brain.core.tasks import lesson_of, progress_in
from brain.core.tokens import terms
from brain.schemas.records import TaskRecord, as_text

TASK, WATCHDOG = "task", "watchdog"
"""The `source` of findings, and of the lesson of a task that lost all its attempts."""
_MOST_CHARS = 20_000
"""More would take too long to index under the scope's lock. The task keeps it all."""
_MERE_STATUS = frozenset(
    terms(
        "done finished complete completed ok all started working in progress wip step of percent "
        "failed success 完成 已完成 全部完成 进行中 失败"
    )
)


def lesson(project: str, task: TaskRecord) -> Memory:
    return Memory(
        project=project,
        type="lesson",
        content=lesson_of(task),
        author=WATCHDOG,
        source=WATCHDOG,
        session=task.id,
        created_at=task.updated_at,
    )


def findings(project: str, before: TaskRecord | None, after: TaskRecord) -> Memory | None:
    """None unless this change ends the task, or adds to an ended one, with something to tell."""
    if after.status not in ("completed", "failed"):
        return None
    was_ended = before is not None and before.status == after.status
    reported = as_text(after.progress)
    new_details = after.details if before and after.details != before.details else None
    if before and was_ended and not new_details:
        if before.progress == after.progress or not _tells_something(reported):
            return None
    elif before and not _tells_something(reported):  # A last "done" must not hide the report.
        reported = as_text(before.progress)
    earlier = [text for text in map(progress_in, after.notes) if text not in reported]
    told = [
        t for t in dict.fromkeys([reported, new_details, *earlier]) if t and _tells_something(t)
    ]
    if not told:
        return None
    return Memory(
        project=project,
        type="task" if after.status == "completed" else "lesson",
        content="\n".join(
            [after.title, f"Task {after.id} {after.status}.", excerpt("\n".join(told), _MOST_CHARS)]
        ),
        author=after.owner or after.author,
        source=TASK,
        session=after.id,
        created_at=after.updated_at,
    )


def _tells_something(text: str) -> bool:
    """More than a figure such as "80%" or a word such as "done"."""
    return any(
        term not in _MERE_STATUS and any(map(str.isalpha, term)) for term in terms(text[:1000])
    )
