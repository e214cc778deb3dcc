"""JSON lines from elsewhere: the arguments of `remember`, and the MCP memory server's graph."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import Field

from brain.core.memory import decision_text
from brain.core.notes import digest
from brain.importers.dates import Date
from brain.importers.files import lines_of, parse
from brain.importers.found import Faulty, Found, Item, Skipped, an_object, checked, guarded
from brain.schemas.fields import Content, Json, Model, Name
from brain.schemas.memory import Remember
from brain.schemas.records import Text
from brain.schemas.transfer import Clamped, MemoryLine
from brain.workspace.anchoring import anchors_for
from brain.workspace.files import Workspace, look_at

_GRAPH_SOURCE = "mcp-memory"


class _Plain(Remember):
    priority: Clamped = 0.5
    created_at: Date | None = None
    author: Name | None = None
    source: Name = "import"
    topic: Name | None = None


class _Entity(Model):
    name: Content
    entity_type: Text = ""
    observations: list[Text] = Field(default_factory=list)


class _Relation(Model):
    origin: Content = Field(alias="from")
    to: Content
    relation_type: Content


def unknown_keys(record: Json) -> set[str]:
    """Those that a line of `remember`'s arguments cannot have."""
    fields = _Plain.model_fields
    known = {*fields, *(field.alias for field in fields.values())}
    return {key for key, value in record.items() if key not in known and value is not None}


def is_of_graph(record: Json) -> bool:
    """The server's file gives each record a `type`. The results of its tools may not."""
    marked = "entityType" in record or "relationType" in record
    return record["type"] in ("entity", "relation") if "type" in record else marked


def graph(path: Path) -> Iterator[Item]:
    def read(place: str, text: str) -> Iterator[Item]:
        yield from _graph_record(place, parse(text))

    for number, text in lines_of(path):
        yield from guarded(f"{path}:{number}", read, text)


def graph_list(path: Path, records: Iterable[Any]) -> Iterator[Item]:
    for at, record in enumerate(records):
        yield from guarded(f"{path}: [{at}]", _graph_record, record)


def _graph_record(place: str, given: Any) -> Iterator[Item]:
    """Each observation is a memory, so that it can be corrected or forgotten alone."""
    if not is_of_graph(an_object(given)):
        raise Faulty("`type` should be entity or relation.")
    if given.get("type") == "relation" or "relationType" in given:
        link = checked(_Relation, given)
        subject, tags = link.origin, ["relation"]
        facts = [f"{link.origin} {link.relation_type.replace('_', ' ')} {link.to}"]
    else:
        entity = checked(_Entity, given)
        subject, tags = entity.name, [tag for tag in [entity.entity_type.strip()[:200]] if tag]
        named = f"{subject} ({entity.entity_type})" if tags else subject
        facts = [f"{named}: {fact}" for fact in entity.observations if fact.strip()] or [named]
    shared = {"tags": tags, "source": _GRAPH_SOURCE, "session": f"entity-{digest(subject)}"}
    for fact in facts:
        yield Found(place, checked(MemoryLine, shared | {"content": fact}))


def plain(path: Path, workspace: Workspace) -> Iterator[Item]:
    def read(place: str, text: str) -> Iterator[Item]:
        yield from _remembered(place, parse(text), path, workspace)

    for number, text in lines_of(path):
        yield from guarded(f"{path}:{number}", read, text)


def plain_list(path: Path, records: Iterable[Any], workspace: Workspace) -> Iterator[Item]:
    for at, record in enumerate(records):
        yield from guarded(f"{path}: [{at}]", _remembered, record, path, workspace)


def _remembered(place: str, given: Any, path: Path, workspace: Workspace) -> Iterator[Item]:
    request = checked(_Plain, given)
    if request.area == "session":
        yield Skipped(place, "A `session` memory lasts only as long as its session.", faulty=False)
        return
    # Only the keys that the line gives: a correction inherits the others.
    line = request.model_dump(exclude_unset=True, by_alias=False)
    line.setdefault("session", f"import-{digest(path.name)}")
    if "tags" in line:
        line["tags"] = list(dict.fromkeys(request.tags))
    if "files" in line:
        paths = {workspace.name_in_memory(at): at.path for at in workspace.locate(request.files)}
        line["files"], line["file_hashes"] = list(paths), look_at(paths, contents=True)
        if anchors := anchors_for(workspace, request.content, paths):
            line["anchors"] = anchors
    if request.topic:
        line["content"] = decision_text(request.topic, request.content)
    if request.topic and not request.supersedes:
        line.setdefault("type", "config")
    yield Found(place, checked(MemoryLine, line))
