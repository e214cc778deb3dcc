"""Reading a brain out, page by page."""

import re

from brain.core import recaps
from brain.schemas.errors import Invalid
from brain.schemas.tool import Call, Nothing
from brain.schemas.transfer import EntryLine, Exported, ExportRecords, Projects
from brain.store import transfer
from brain.store.database import Database


class Exports:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def page(self, call: Call, request: ExportRecords) -> Exported:
        if request.part != "tasks" and not re.fullmatch("[0-9]{1,18}", request.after or "0"):
            raise Invalid("`after` is not the `next` of an earlier page.")
        async with self._database.connection() as db:
            page = await transfer.page(db, call.caller.project, request.part, request.after)
        if call.caller.role != "admin":  # An admin's export is a backup, which has to be whole.
            recaps.hide_requests(call.caller, [r for r in page.records if isinstance(r, EntryLine)])
        return page

    async def projects(self, call: Call, _: Nothing) -> Projects:
        async with self._database.connection() as db:
            found = await transfer.projects(db)
        return Projects(projects={p: label for p, label in found.items() if call.caller.may_see(p)})
