"""Answers `confidence_check`."""

from brain.core import judgement
from brain.schemas.judgement import Confidence, ConfidenceCheck
from brain.schemas.tool import Call
from brain.workers.evidence import Evidence


class ConfidenceChecker:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence

    async def check(self, call: Call, request: ConfidenceCheck) -> Confidence:
        record, resembles = await self._evidence.about(call, request.task)
        return judgement.confidence(request.task, record, resembles, call.caller.language)
