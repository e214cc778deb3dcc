"""What imported records mean for what is stored, such that importing them again changes nothing."""

from datetime import datetime

from brain.core.memory import GLOBAL, Memory, new_id
from brain.core.saving import Draft, Mode, Refuse, Repeat, Stored, Verdict
from brain.schemas.records import SessionRecord, TaskRecord
from brain.schemas.tool import ATTENDED, Call, Caller
from brain.schemas.transfer import MemoryLine, Outcome

_SNAPSHOT_PARTS = ("user_info", "current_tasks", "pending_todos", "conclusions")
_NOT_COPIED = {"record", "id", "scope", "author", "created_at", "supersedes", "anchors", "origin"}
_SET_BY_ADOPTION = {"owner", "owner_session", "updated_at"}


def as_memory(line: MemoryLine, call: Call) -> Memory:
    created_at = line.created_at or call.at
    memory = Memory(
        id=line.id or new_id("m"),
        project=GLOBAL if line.scope == "global" else call.caller.project,
        author=line.author or call.caller.agent,
        created_at=created_at,
        anchors=[anchor.to_json() for anchor in line.anchors],
        origin=line.origin.to_json() if line.origin else None,
        **line.model_dump(exclude=_NOT_COPIED, by_alias=False),
    )
    if (memory.superseded_by or memory.review_state) and memory.live:
        return memory.superseded(memory.superseded_by, created_at)
    return memory


def as_draft(line: MemoryLine, memory: Memory, seen: dict[str, str]) -> Draft:
    if line.id:
        return Draft(memory, Mode.RESTORE)
    stated = {name for name in line.model_fields_set if getattr(line, name) is not None}
    return Draft(memory, Mode.IMPORT, line.supersedes, stated, seen)


def memory_outcome(verdict: Verdict, before: Stored) -> Outcome:
    """How a verdict is counted. Call it before the verdict is applied."""
    assert not isinstance(verdict, Refuse)
    if not isinstance(verdict, Repeat):
        return "added"
    touched = (verdict.memory, *verdict.superseded)
    return "present" if all(before.by_id(m.id) == m for m in touched) else "updated"


def session_outcome(given: SessionRecord, stored: SessionRecord | None) -> Outcome:
    """What saving would do: the later version's parts win, and the earlier fills the gaps."""
    if stored is None:
        return "added"
    wins = given.updated_at >= stored.updated_at
    pairs = [(getattr(given, part), getattr(stored, part)) for part in _SNAPSHOT_PARTS]
    changes = any(new not in (None, old) and (wins or old is None) for new, old in pairs)
    widens = given.created_at < stored.created_at or given.updated_at > stored.updated_at
    return "updated" if changes or widens else "present"


def is_later_version(given: TaskRecord, stored: TaskRecord) -> bool:
    """A copy that was only imported elsewhere has a later time, but says nothing new."""
    compared = TaskRecord.model_fields.keys() - _SET_BY_ADOPTION
    differs = any(getattr(given, name) != getattr(stored, name) for name in compared)
    reassigned = given.owner not in (None, stored.owner)
    return given.updated_at > stored.updated_at and (differs or reassigned)


def why_task_stays(given: TaskRecord, stored: TaskRecord, importer: Caller) -> str | None:
    """The reason, if a later version of a task may not replace the stored one."""
    claimed_itself = stored.owner in (importer.agent, importer.holder_name())
    held_since_import = stored.owner_session == importer.session and not claimed_itself
    if stored.status == "in_progress" and not held_since_import:
        return "The task is claimed here, and only its owner may change it."
    if stored.status == "completed" and given.status != "completed":
        return "The task has been completed here, and stays so."
    return None


def adopted(task: TaskRecord, call: Call, now: datetime) -> TaskRecord:
    """A task under way starts its time-out afresh, and passes from its lost agent to the importer.

    Otherwise the watchdog would take it back at once, and count that as a failed attempt.
    """
    if task.status != "in_progress":
        return task
    lost = task.owner_session is None or task.owner_session.startswith(ATTENDED)
    return task.model_copy(
        update={
            "owner": task.owner or call.caller.agent,
            "owner_session": call.caller.session if lost else task.owner_session,
            "updated_at": max(now, task.updated_at),
        }
    )
