"""`brain.workers.recall.opinions` is now `confidence` and `retrospective`, in the same package."""

from brain.schemas.continuity import PromptText
from brain.schemas.judgement import Confidence, ConfidenceCheck
from brain.schemas.tool import Call, Nothing
from brain.store.database import Database
from brain.workers.evidence import Evidence
from brain.workers.recall.confidence import ConfidenceChecker
from brain.workers.recall.retrospective import Retrospective


class Opinions:
    def __init__(self, database: Database, evidence: Evidence) -> None:
        self._checker, self._retrospective = ConfidenceChecker(evidence), Retrospective(database)

    async def confidence_check(self, call: Call, request: ConfidenceCheck) -> Confidence:
        return await self._checker.check(call, request)

    async def retrospective(self, call: Call, _: Nothing) -> PromptText:
        return await self._retrospective.prompt(call, _)
