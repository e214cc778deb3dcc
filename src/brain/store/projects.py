"""The projects: what each holds, its other names, and where it is used."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import partial

from brain.schemas.paths import name_of_checkout
from brain.schemas.projects import Alias, AliasKind, Project
from brain.store.database import Connection
from brain.store.queries import query

_sql = partial(query, "projects")


async def take_turn(db: Connection) -> None:
    """Wait for other changes to projects. This comes before any other lock."""
    await db.execute(_sql("take_turn"))


async def none_under_way(db: Connection) -> bool:
    """If true, no change starts until the transaction ends."""
    return bool(await db.fetchval(_sql("none_under_way")))


async def aliases(db: Connection, among: Sequence[str] | None = None) -> dict[str, Alias]:
    asked = (_sql("aliases"),) if among is None else (_sql("some_aliases"), among)
    return {row[0]: Alias(project=row[1], kind=row[2]) for row in await db.fetch(*asked)}


async def add_alias(db: Connection, alias: str, project: str, kind: AliasKind) -> None:
    await db.execute(_sql("add_alias"), alias, project, kind)


async def set_label(db: Connection, project: str, label: str) -> None:
    await db.execute(_sql("set_label"), project, label)


async def note_uses(db: Connection, uses: Iterable[tuple[str, str, datetime, str | None]]) -> None:
    """Each is a project, a folder, a time, and a label for the project in case it has none."""
    await db.executemany(_sql("note_use"), list(uses))
    await db.execute(_sql("drop_passing_visits"))


async def described(db: Connection, among: Sequence[str] | None = None) -> list[Project]:
    """The last used first. Some are empty."""
    found = []
    for row in await db.fetch(_sql("described"), among):
        project = Project(**row, name=row["label"] or row["id"])
        if project.is_empty and project.folders and not row["label"]:
            project.name = name_of_checkout(project.folders[0]) or project.id
        found.append(project)
    return found
