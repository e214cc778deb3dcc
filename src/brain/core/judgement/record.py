"""What the team has stored that bears on a task. All of it is already judged similar."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from brain.schemas.judgement import Maturity


@dataclass(frozen=True)
class Precedent:
    id: str
    content: str
    author: str
    created_at: datetime


@dataclass(frozen=True)
class KnownCapsule(Precedent):
    maturity: Maturity
    streak: int


@dataclass(frozen=True)
class Decision(Precedent):
    topic: str


@dataclass(frozen=True)
class Ban(Precedent):
    """A memory that forbids the task or warns of it. `content` is the sentence that does."""


@dataclass(frozen=True)
class Record:
    lessons: Sequence[Precedent] = ()
    capsules: Sequence[KnownCapsule] = ()
    others: Sequence[Precedent] = ()
    """Notes that this work was done and went well, or of how it is done."""
    searched_by_meaning: bool = True
    bans: Sequence[Ban] = ()
    decisions: Sequence[Decision] = ()

    @property
    def working(self) -> list[KnownCapsule]:
        """The capsules whose last use succeeded. Forbidden work has no good record."""
        return [] if self.bans else [capsule for capsule in self.capsules if capsule.streak > 0]

    @property
    def has_precedent(self) -> bool:
        """A failure is no precedent, and neither are the notes that were taken around one."""
        return bool(self.working or (self.others and not self.lessons and not self.bans))
