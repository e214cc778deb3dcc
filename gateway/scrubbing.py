"""Takes out of a call what must not be stored, before it reaches Redis, Postgres or a log."""

import asyncio
from collections.abc import Callable
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from brain.core.episodes import made_storable
from brain.core.quoting import OPEN
from brain.core.redaction import SHORT_MARKERS, redact, redact_named, redact_together, with_marker
from brain.gateway.echoes import without_echoes
from brain.schemas.catalogue import AnyTool
from brain.schemas.episodes import AskProgress, Episode, Learn, Unlearn
from brain.schemas.fields import Request
from brain.schemas.team import HOOK
from brain.schemas.tool import Effect
from brain.schemas.transfer import ImportRecords

# The fields that people write, as opposed to ids, names and paths. A secret may run from one of
# their texts into the next.
_PROSE = {
    *("topic", "content", "tags", "title", "details", "progress", "notes"),
    *("task", "summary", "steps", "reason", "note", "text", "config_changes"),
    *("user_info", "current_tasks", "pending_todos", "conclusions", "buffer", "checkpoint"),
}
# A field, and the one that says what it is: the topic "db password" gives its content away.
_TITLED = {"details": "title", "summary": "task", "steps": "task"}
_NAMED_BY = {"content": "topic", **_TITLED}
_LONG_CHARS = 2000
_ECHO_NOTICE = "brain's own injected block was left out, since what it says is stored already."

Scrubbed = tuple[Request | None, list[str]]


class _Text(NamedTuple):
    value: str
    field: str
    name: str
    """What the request calls this text: a decision's topic, or a key in a free-form object."""


def scrub(tool: AnyTool, request: Request) -> Scrubbed:
    """The request without credentials or brain's own injected blocks, and what to tell its caller.

    It is None if nothing but such a block was to be stored.
    """
    return _scrub(tool, request, _texts_of(request))


async def scrub_without_stalling(tool: AnyTool, request: Request) -> Scrubbed:
    """`scrub`, on a thread if the request is long, so that other callers are served meanwhile."""
    texts = _texts_of(request)
    size = sum(len(text.value) + 20 for text in texts)  # Short texts cost time too.
    if size < _LONG_CHARS and not isinstance(request, Learn | ImportRecords):
        return _scrub(tool, request, texts)
    return await asyncio.to_thread(_scrub, tool, request, texts)


def _scrub(tool: AnyTool, request: Request, texts: list[_Text]) -> Scrubbed:
    request, notices = _with_storable_episodes(request), []
    stores_text = tool.effect is not Effect.READS or tool is HOOK
    if stores_text and any(OPEN in text.value for text in texts):
        if (rest := without_echoes(tool, request)) is None:
            return None, []
        if rest is not request:
            request, texts = rest, _texts_of(rest)
            notices.append(_ECHO_NOTICE)
    cleaned, kinds = _redacted(texts)
    if kinds:
        replacements = iter(cleaned)
        request = _mapped(request, lambda _: next(replacements))
        notices.insert(0, f"Credentials were redacted and not stored: {', '.join(sorted(kinds))}.")
    return request, notices


def _with_storable_episodes(request: Request) -> Request:
    if not isinstance(request, Learn | ImportRecords):
        return request
    field = "episodes" if isinstance(request, Learn) else "records"
    given = getattr(request, field)
    made = [made_storable(one) if isinstance(one, Episode) else one for one in given]
    return request.model_copy(update={field: made})


def _redacted(texts: list[_Text]) -> tuple[list[str], set[str]]:
    prose, found = redact_together([text.value for text in texts if text.field in _PROSE])
    cleaned, kinds, next_prose = [], set(found), iter(prose)
    for text in texts:
        value, found = (next(next_prose), []) if text.field in _PROSE else redact(text.value)
        kinds.update(found)
        if text.name:
            value, found = redact_named(text.name, value, is_title=text.field in _TITLED)
            kinds.update(found)
        cleaned.append(value)
    return cleaned, kinds


def _texts_of(request: Request) -> list[_Text]:
    texts: list[_Text] = []
    if isinstance(request, Learn | Unlearn | AskProgress):  # Hashes and paths by the thousand.
        return texts

    def collect(text: _Text) -> str:
        texts.append(text)
        return text.value

    _mapped(request, collect)
    return texts


def _mapped(value: Any, change: Callable[[_Text], str], field: str = "", name: str = "") -> Any:
    """`value` with each text in it changed, always in the same order."""
    if isinstance(value, Episode):  # `_with_storable_episodes` has seen to it.
        return value
    if isinstance(value, str):
        return change(_Text(value, field, name))
    if isinstance(value, list):
        return [_mapped(item, change, field, name) for item in value]
    if isinstance(value, dict):
        changed: dict[str, Any] = {}
        for key, item in value.items():
            new_key = change(_Text(key, field, ""))
            if new_key in changed:  # Two secrets became the same marker.
                new_key += str(len(changed))
            pair_name = key == "value" and (value.get("name") or value.get("key"))
            changed[new_key] = _mapped(item, change, field, str(pair_name or key))
        return changed
    if isinstance(value, BaseModel):
        given = _given(value)
        fields = {
            key: _mapped(item, change, key, _name_of(key, given) if key in _NAMED_BY else "")
            for key, item in given.items()
        }
        return value if fields == given else _within_limits(type(value), fields)
    return value


def _given(model: BaseModel) -> dict[str, Any]:
    """The fields that the caller set, in the order in which they are stored and shown."""
    given = model.model_fields_set
    fields = {key: value for key, value in vars(model).items() if key in given}
    if "progress" in fields:  # A task's details follow its title.
        fields["progress"] = fields.pop("progress")
    return fields


def _name_of(field: str, given: dict[str, Any]) -> str:
    name = given.get(_NAMED_BY[field]) or ""
    # An exported decision has its topic in its content already.
    return "" if name and field == "content" and given[field].startswith(f"{name}: ") else name


def _within_limits(model: type[BaseModel], fields: dict[str, Any]) -> BaseModel:
    """Tries ever shorter markers in the fields that the usual ones make too long."""
    attempt = dict(fields)
    for marker in SHORT_MARKERS:
        try:
            return model.model_validate(attempt)
        except ValidationError as error:
            faulty = {fault["loc"][0] for fault in error.errors()}
        for key in fields:
            if faulty & {key, model.model_fields[key].alias}:
                attempt[key] = _with_marker(fields[key], marker)
    return model.model_validate(attempt)


def _with_marker(value: Any, marker: str) -> Any:
    return _mapped(value, lambda text: with_marker(text.value, marker))
