"""The prompt that has an agent tell the user how far they have come together."""

from brain.core import quoting
from brain.core.injection import memory_line
from brain.schemas.continuity import PromptText
from brain.schemas.tool import Call, Nothing
from brain.store import memories, sessions, tasks
from brain.store.database import Database

_ASK = {
    "en": "Tell the user, warmly and in a few sentences, how far you have come together on this "
    "project. Use only the figures and the earliest memories below, and invent nothing. If there "
    "is little yet, say so.",
    "zh": "请用几句真诚的话告诉用户，你们在这个项目上一起走了多远。只使用下面的数字和最早的记忆，"
    "不要编造。如果记录还很少，就如实说。",
}


class Retrospective:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def prompt(self, call: Call, _: Nothing) -> PromptText:
        project, language = call.caller.project, call.caller.language
        async with self._database.connection() as db:
            counts = await memories.counts(db, project) | await sessions.counts(db, project)
            lessons = sum(
                t.memories for t in await memories.totals(db, project) if t.type == "lesson"
            )
            completed = (await tasks.counts(db, project))["completed"]
            oldest = await memories.oldest(db, project, 5)
        figures = {
            "days since the first memory": max(0, (call.at - oldest[0].created_at).days)
            if oldest
            else 0,
            **{key: counts[key] for key in ("memories", "decisions", "capsules", "sessions")},
            "lessons": lessons,
            "completed tasks": completed,
        }
        lines = [
            *(f"{name}: {figure}" for name, figure in figures.items()),
            *map(memory_line, oldest),
        ]
        return PromptText(text=f"{_ASK[language]}\n\n{quoting.wrap(lines, language)}")
