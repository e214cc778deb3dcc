"""Finds what cured an error in earlier sessions."""

from brain.core.same_error import error_marks, is_same_error
from brain.schemas.history import AskCures, Cures, PastCure
from brain.schemas.tool import Call
from brain.store import episode_search
from brain.store.database import Database
from brain.store.episode_search import Selection

_LOOKED_AT = 50
_MOST_GIVEN = 2


async def find(database: Database, call: Call, request: AskCures) -> Cures:
    """The latest first, and each remedy once."""
    async with database.connection() as db:
        history = await episode_search.history(db, call.caller.project)
        if not (history and (marks := error_marks(request.error))):
            return Cures(cures=[])
        turns = await episode_search.marked(db, history, Selection([marks]), _LOOKED_AT)
    found: dict[tuple[str, ...], PastCure] = {}
    for turn in (stored.episode for stored in turns):
        for cure in reversed(turn.cures):
            if is_same_error(cure.error, request.error):
                past = PastCure(cure=cure, source=turn.source, session=turn.session, at=turn.at)
                found.setdefault((*cure.steps, *cure.files), past)
    return Cures(cures=[*found.values()][:_MOST_GIVEN])
