"""Weighs history's votes with the checkout's code, to name the files that a query is about."""

import asyncio
from os.path import isdir, isfile
from typing import NamedTuple

from brain.core.locating import fusion, reports
from brain.core.locating.signals import Code
from brain.schemas.fields import Json, Request
from brain.schemas.history import FILES_IN_HISTORY, FILES_IN_PLAN, AskHistory, Votes
from brain.schemas.judgement import PlanTask
from brain.workspace.code_index import CodeIndex
from brain.workspace.files import Workspace
from brain.workspace.worktrees import Tree

_UNREAD = "Files not yet indexed: {:,}. `brain learn git` reads them all."
_NO_CODE = "Files are ranked by history alone, since the code could not be searched: {}"


class _Limits(NamedTuple):
    files: int
    catch_up_s: float
    wait_s: float | None
    """For the code's evidence, once history's has come."""


_FOR_HISTORY = _Limits(FILES_IN_HISTORY, catch_up_s=1, wait_s=None)
_FOR_PLAN = _Limits(FILES_IN_PLAN, catch_up_s=0.05, wait_s=0.25)


class Locator:
    """One call's search of the code. It runs while a worker searches the history."""

    def __init__(self, tree: Tree, query: str, limits: _Limits, folder: str | None = None) -> None:
        self._root, self._index = tree.root, CodeIndex(tree)
        self._report, self._limits, self._folder = reports.read(query), limits, folder
        # Without an index the project has probably learned nothing, and none is to be made.
        self._search = self._start() if self._report.words and self._index.exists() else None

    @classmethod
    def of(cls, workspace: Workspace, request: Request) -> "Locator | None":
        if not (isinstance(request, AskHistory | PlanTask) and (tree := Tree.at(workspace.root))):
            return None
        if isinstance(request, PlanTask):
            return cls(tree, request.task, _FOR_PLAN)
        is_folder = request.file not in (None, ".") and isdir(f"{tree.root}/{request.file}")  # noqa: PTH112
        return cls(tree, request.query, _FOR_HISTORY, request.file if is_folder else None)

    async def apply(self, result: Json) -> None:
        votes = result.pop("votes", None)
        code = await self._code() if votes is not None and self._report.words else None
        if isinstance(code, Code):
            ranked = await asyncio.to_thread(
                fusion.rank, self._report, code, Votes(**votes), self._limits.files, self._folder
            )
            result["files"] = [file.to_json() for file in ranked]
        if "files" in result:
            result["files"] = [f for f in result["files"] if isfile(self._root / f["path"])]  # noqa: PTH113
        if self._limits is _FOR_PLAN:
            if not result.get("files"):
                result.pop("files", None)
        elif isinstance(code, OSError):
            _degrade(result, _NO_CODE.format(code))
        elif code and code.unread:
            _degrade(result, _UNREAD.format(code.unread))

    async def _code(self) -> Code | OSError | None:
        search = self._search or self._start()
        await asyncio.wait([search], timeout=self._limits.wait_s)
        return search.result() if search.done() else None

    def _start(self) -> asyncio.Future[Code | OSError]:
        def search() -> Code | OSError:
            try:
                return self._index.search(self._report.asked, self._limits.catch_up_s)
            except OSError as error:
                return error

        return asyncio.get_running_loop().run_in_executor(None, search)


def _degrade(result: Json, reason: str) -> None:
    result["degraded"], result["hint"] = True, f"{result.get('hint', '')} {reason}".strip()
