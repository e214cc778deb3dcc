"""Tells a reader what is stored already, so that it reads only the rest."""

from brain.core.episodes import of_kind
from brain.schemas.episodes import AskProgress, Progress
from brain.schemas.tool import Call
from brain.store import episodes
from brain.store.database import Database


async def progress(database: Database, call: Call, request: AskProgress) -> Progress:
    project = call.caller.project
    async with database.connection() as db:
        present = await episodes.present(db, project, request.ids)
        return Progress(
            count=await episodes.count_marked(db, project, of_kind(request.kind)),
            known=list(present),
            without_files=[one.id for one in present.values() if not one.has_files],
            bookmarks=await episodes.bookmarks(db, project, request.kind, request.bookmarks),
        )
