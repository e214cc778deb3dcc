"""Finds the files that nearly always change with those that an agent is about to edit."""

from brain.core import companions, episodes
from brain.schemas.history import AskCompanions, Companion, Companions
from brain.schemas.tool import Call
from brain.store import episode_search
from brain.store.database import Database
from brain.store.episode_search import Selection
from brain.workers.episode_finder import EpisodeFinder

_COMMITS = Selection([[episodes.of_kind("commit")]])


async def find(
    database: Database, finder: EpisodeFinder, call: Call, request: AskCompanions
) -> Companions:
    found: list[Companion] = []
    async with database.connection() as db:
        if not (history := await episode_search.history(db, call.caller.project)):
            return Companions(companions=[])
        names = await finder.file_names(db, history)

        async def changed(only: Selection) -> list[set[str]]:
            latest = await episode_search.marked(db, history, only, companions.LOOKED_AT)
            return [
                {*map(names.latest, one.episode.files)}
                for one in latest
                if one.episode.kind == "commit" and one.file_count <= companions.MOST_FILES
            ]

        for path in request.paths:
            touching = _COMMITS.also([*map(episodes.touching, names.all_of(path))])
            found += companions.of(names.latest(path), await changed(touching))
        lately = await changed(Selection()) if found else []
    kept = [one for one in found if not companions.changes_with_everything(one, lately)]
    return Companions(companions=kept)
