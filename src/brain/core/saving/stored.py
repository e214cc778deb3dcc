"""The part of the store that bears on some drafts, and what their verdicts have changed in it."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from brain.core.memory import Memory
from brain.core.notes import digest
from brain.core.saving.drafts import Draft, Mode
from brain.core.saving.verdicts import Refuse, Verdict


def stand_in(project: str, memory_id: str) -> str:
    """The id that an imported memory gets when another project has its own."""
    return f"{memory_id[:180]}-{digest(project, memory_id, length=8)}"


def decision_id(fragment_id: str) -> str:
    """The id of a brain v1.2.0 decision whose fragment was imported first, under the same id."""
    return f"{fragment_id[:190]}-decided"


def ids_needed(project: str, draft: Draft) -> list[str]:
    """The ids that deciding on a draft may look up."""
    memory = draft.memory
    own = (
        [memory.id, memory.superseded_by, *memory.stands_with] if draft.mode is Mode.RESTORE else []
    )
    ids = [given for given in (*own, draft.supersedes, *memory.replaces) if given]
    if draft.mode is not Mode.SAVE:
        ids += [stand_in(project, given) for given in ids]
    return [*ids, *map(decision_id, ids)] if own and memory.topic else ids


class Stored:
    def __init__(
        self, project: str, memories: Iterable[Memory] = (), foreign_ids: Collection[str] = ()
    ) -> None:
        """`memories` share an id, a text or a topic with the drafts.

        `foreign_ids` are those of the drafts' ids that other projects' memories have.
        """
        self._project, self._foreign_ids = project, foreign_ids
        self._before: dict[str, Memory] = {}
        self._now: dict[str, Memory] = {}
        self._by_text: defaultdict[tuple[str, bytes], list[str]] = defaultdict(list)
        self._by_topic: defaultdict[tuple[str, str | None], dict[str, Memory]] = defaultdict(dict)
        self.include({memory.id: memory for memory in memories}.values())

    def include(self, memories: Iterable[Memory]) -> None:
        """More of the store. Those that it already has stay as verdicts have left them."""
        for memory in memories:
            if memory.id not in self._now:
                self._before[memory.id] = memory
                self._put(memory)

    def by_id(self, memory_id: str | None) -> Memory | None:
        return self._now.get(memory_id or "")

    def id_here(self, imported_id: str) -> str:
        other = stand_in(self._project, imported_id)
        return other if imported_id in self._foreign_ids or other in self._now else imported_id

    def corrected_by(self, draft: Draft) -> Memory | None:
        if draft.supersedes and draft.mode is Mode.IMPORT:
            return self.by_id(self.id_here(draft.supersedes))
        return self.by_id(draft.supersedes)

    def twins(self, memory: Memory) -> list[Memory]:
        """Those of its scope with the same type and text, whatever the white space. History too."""
        return [self._now[found] for found in self._by_text[memory.project, memory.hash]]

    def in_force(self, memory: Memory) -> Memory | None:
        """The live decision on its topic and its branch."""
        return next((m for m in self.on_topic(memory) if m.saved_on == memory.saved_on), None)

    def on_topic(self, memory: Memory) -> list[Memory]:
        """The live decisions on its topic, of all branches."""
        return [*self._by_topic[memory.project, memory.topic_key].values()]

    def apply(self, verdict: Verdict) -> None:
        if not isinstance(verdict, Refuse):
            for memory in (*verdict.superseded, verdict.memory):
                self._put(memory)

    @property
    def added(self) -> list[Memory]:
        return [memory for memory in self._now.values() if memory.id not in self._before]

    @property
    def changed(self) -> list[tuple[Memory, Memory]]:
        """Each as it was, and as it is."""
        pairs = ((before, self._now[before.id]) for before in self._before.values())
        return [(before, after) for before, after in pairs if before != after]

    @property
    def scopes(self) -> set[str]:
        return {memory.project for memory in self._now.values()}

    def _put(self, memory: Memory) -> None:
        if memory.id not in self._now:
            self._by_text[memory.project, memory.hash].append(memory.id)
        self._now[memory.id] = memory
        if memory.topic and memory.live:
            self._by_topic[memory.project, memory.topic_key][memory.id] = memory
        elif memory.topic:
            self._by_topic[memory.project, memory.topic_key].pop(memory.id, None)
