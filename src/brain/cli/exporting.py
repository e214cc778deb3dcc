"""Streams a brain's records into a file."""

import sys
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, Protocol

from brain.atomic_files import replacing
from brain.cli.running import say
from brain.gateway.client import Client
from brain.schemas.errors import Invalid
from brain.schemas.fields import Json, compact
from brain.schemas.transfer import EXPORT_RECORDS, LIST_PROJECTS, End, Header, Part
from brain.settings import disk

_OF_A_PROJECT: tuple[Part, ...] = ("memories", "sessions", "entries", "tasks", "episodes")


class Style(Protocol):
    """Each method returns the text to write. `project` is None for global memories."""

    def start(self, header: Header) -> str: ...

    def record(self, project: str | None, record: Json) -> str: ...

    def end(self, count: int) -> str: ...


class JsonLines:
    def start(self, header: Header) -> str:
        return compact(header.to_json()) + "\n"

    def record(self, project: str | None, record: Json) -> str:
        line = {"record": record["record"], "project": project} | record
        return compact({key: value for key, value in line.items() if value is not None}) + "\n"

    def end(self, count: int) -> str:
        return compact(End(count=count).to_json()) + "\n"


async def write(
    client: Client, out: BinaryIO, style: Style, everything: bool, progress: Callable[[int], None]
) -> int:
    """Returns the number of records."""
    projects = {client.caller.project: client.caller.label}
    if everything:
        projects = (await client.call(LIST_PROJECTS, {}))["projects"]
    header = Header(exported_at=datetime.now(UTC), all_projects=everything, projects=projects)
    out.write(style.start(header).encode())
    # Global memories come first: one may name its successor in a project, whose id is then free.
    parts: list[tuple[str | None, Part]] = [(None, "global")]
    parts += [(project, part) for project in projects for part in _OF_A_PROJECT]
    count = 0
    for project, part in parts:
        client.caller.project = project or client.caller.project
        async for records in _pages(client, part):
            out.write("".join(style.record(project, record) for record in records).encode())
            count += len(records)
            progress(count)
    out.write(style.end(count).encode())
    return count


async def _pages(client: Client, part: Part) -> AsyncIterator[list[Json]]:
    after = None
    while True:
        try:
            page = await client.call(EXPORT_RECORDS, {"part": part, "after": after})
        except Invalid as error:
            if part == "episodes" and "`part`" in str(error):  # An earlier release, with none.
                return
            raise
        for notice in page.get("notices", ()):
            say(notice)
        if (after := page["next"]) is None:
            return
        yield page["records"]


@contextmanager
def output(file: Path | None) -> Iterator[BinaryIO]:
    """A file is private, and replaces an earlier one only once it is whole."""
    if file is None:
        with disk.writing_to("the output"):
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        return
    try:
        is_stream = file.exists() and not file.is_file()
        with (
            disk.writing_to(file.absolute().parent),
            file.open("wb") if is_stream else replacing(file, 0o600) as out,
        ):
            yield out
    except OSError as error:
        raise Invalid(f"Cannot write {file}: {error.strerror}.") from error
