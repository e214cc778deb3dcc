"""Takes brain's own injected blocks out of a request, so that they are never stored."""

from typing import Any

from brain.core.quoting import items_without_our_blocks, without_our_blocks
from brain.schemas.catalogue import AnyTool
from brain.schemas.errors import Invalid
from brain.schemas.fields import Request
from brain.schemas.judgement import RecordOutcome
from brain.schemas.tasks import TaskUpdate


def without_echoes(tool: AnyTool, request: Request) -> Request | None:
    """An argument that held only a block counts as not given. None if that leaves nothing to do."""
    given = request.model_dump(mode="json", exclude_unset=True)
    left = _without_blocks(given)
    if left == given:
        return request
    try:
        rest: Request = tool.parse(left or {})
    except Invalid:  # A required text has gone.
        return None
    return None if left is None or (left.keys() < given.keys() and _is_idle(rest)) else rest


def _is_idle(request: Request) -> bool:
    match request:
        case RecordOutcome():  # A success that only the block vouched for would raise confidence.
            return not (request.summary or request.steps or request.capsule_id)
        case TaskUpdate(task_id=None):
            return not (request.title or request.claim_next)
    return not any(getattr(request, name) for name in request.model_fields_set - {"task_id"})


def _without_blocks(value: Any) -> Any:
    """None if the value held nothing else."""
    if isinstance(value, str):
        return _trimmed(value, without_our_blocks(value))
    if isinstance(value, list) and value:
        rests = items_without_our_blocks([item if isinstance(item, str) else "" for item in value])
        pairs = [
            (item, _trimmed(item, rest) if isinstance(item, str) else _without_blocks(item))
            for item, rest in zip(value, rests, strict=True)
        ]
        return [rest for item, rest in pairs if rest is not None or item is None] or None
    if isinstance(value, dict) and value:
        return {
            without_our_blocks(key): rest
            for key, item in value.items()
            if (rest := _without_blocks(item)) is not None or item is None
        } or None
    return value


def _trimmed(text: str, rest: str) -> str | None:
    return text if rest == text else rest.strip() or None
