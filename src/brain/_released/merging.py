"""`brain.core.merging` is now `brain.core.importing` and `brain.core.saving`."""

from collections.abc import Collection, Iterable

from brain.core.importing import adopted, as_draft, as_memory, memory_outcome, session_outcome
from brain.core.memory import Memory
from brain.core.saving import Refuse, Stored, decide
from brain.core.saving.stored import decision_id, stand_in
from brain.schemas.transfer import MemoryLine, Outcome

__all__ = ["Merge", "Refused", "adopted", "as_memory", "ids_to_look_up", "session_outcome"]


class Refused(Exception):
    """One record cannot be taken. The rest of its batch can."""


def ids_to_look_up(project: str, line: MemoryLine) -> list[str]:
    given = [i for i in (line.id, line.superseded_by, line.supersedes) if i]
    ids = [*given, *(stand_in(project, i) for i in given)]
    return [*ids, *map(decision_id, ids)] if line.topic else ids


class Merge:
    def __init__(self, project: str, stored: Iterable[Memory], foreign: Collection[str]) -> None:
        self._stored = Stored(project, stored, foreign)
        self.added: dict[str, Memory] = {}
        self.superseded: dict[str, Memory] = {}

    def take(self, line: MemoryLine, memory: Memory) -> Outcome:
        verdict = decide(as_draft(line, memory, {}), self._stored)
        if isinstance(verdict, Refuse):
            raise Refused(verdict.reason)
        outcome = memory_outcome(verdict, self._stored)
        self._stored.apply(verdict)
        self.added |= {added.id: added for added in self._stored.added}
        self.superseded |= {m.id: m for _, m in self._stored.changed if not m.live}
        return outcome
