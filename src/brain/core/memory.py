"""A memory, and what makes two of them the same."""

import hashlib
import secrets
import unicodedata
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from brain.schemas.memory import MemoryType
from brain.schemas.review import ReviewState

GLOBAL = ""
"""The project of memories that all projects share."""
REPEAT_BONUS = 0.05
ABOUT_USER = ("persona", "preference", "habit")
UNHASHED = ""
"""In place of the hash of a file that the author of a correction could not see."""


def new_id(prefix: str) -> str:
    return f"{prefix}-{secrets.token_hex(7)}"


@dataclass(frozen=True, kw_only=True)
class Memory:
    id: str = field(default_factory=lambda: new_id("m"))
    project: str
    type: MemoryType
    area: str = "knowledge"
    content: str
    topic: str | None = None
    tags: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    file_hashes: dict[str, str] = field(default_factory=dict)
    file: str | None = None
    priority: float = 0.5
    author: str
    source: str = "mcp"
    session: str
    ends_with: str | None = None
    created_at: datetime
    superseded_at: datetime | None = None
    superseded_by: str | None = None
    uses: int = 0
    standing: dict[str, Any] | None = None
    """Set on a capsule."""
    anchors: list[dict[str, Any]] = field(default_factory=list)
    """Each an `Anchor`'s JSON."""
    origin: dict[str, Any] | None = None
    """An `Origin`'s JSON."""
    pinned: bool = False
    review_state: ReviewState | None = None
    """Why it is not in force, if that is for a review to say."""
    stands_with: list[str] = field(default_factory=list)
    """The memories that it seemed to contradict or repeat, and was confirmed beside."""

    @cached_property
    def hash(self) -> bytes:
        """Equal for exact repeats: the same type and text, whatever the white space."""
        return hashlib.sha256(f"{self.type}|{' '.join(self.content.split())}".encode()).digest()

    @property
    def topic_key(self) -> str | None:
        if self.topic is None:
            return None
        folded = " ".join(unicodedata.normalize("NFKC", self.topic).casefold().split())
        return hashlib.sha256(folded.encode()).hexdigest()[:32]

    @property
    def live(self) -> bool:
        return self.superseded_at is None

    @property
    def branch_origin(self) -> dict[str, Any] | None:
        """Its origin, unless it belongs to no branch."""
        everywhere = self.pinned or self.area in ABOUT_USER or self.project == GLOBAL
        return None if everywhere else self.origin

    @property
    def saved_on(self) -> str | None:
        """The name of that branch, even if it belongs to none."""
        return self.origin["branch"] if self.origin else None

    @property
    def abandoned(self) -> bool:
        """As reported. A caller with a checkout may know sooner."""
        return bool(self.branch_origin and self.branch_origin.get("abandoned"))

    @property
    def replaces(self) -> list[str]:
        """The ids of the memories whose place it takes on its branch: see `branching`."""
        return [*(self.origin or {}).get("replaces", ())]

    @property
    def unsaid_topic(self) -> str | None:
        """Its topic, if its text does not start with that, as a corrected decision's may not."""
        return None if self.content.startswith(self.topic or "") else self.topic

    @property
    def labels(self) -> str:
        """What finds it, besides its text."""
        return " ".join([*self.tags, *self.files, self.file or "", self.unsaid_topic or ""])

    @property
    def known_hashes(self) -> dict[str, str]:
        return {path: known for path, known in self.file_hashes.items() if known != UNHASHED}

    @property
    def unhashed(self) -> list[str]:
        """The files that a reader is asked to hash. History needs no hashes."""
        waiting = [path for path, known in self.file_hashes.items() if known == UNHASHED]
        return waiting if self.live else []

    def superseded(self, by: str | None, at: datetime) -> "Memory":
        return replace(self, superseded_by=by, superseded_at=max(at, self.created_at))

    def origin_after(self, repeat: "Memory") -> dict[str, Any] | None:
        """It moves to the repeat's branch. Once said on the default branch, it stays there."""
        if not (self.origin and repeat.origin):
            return None
        return repeat.origin | ({"replaces": self.replaces} if self.replaces else {})

    def repeated_by(self, repeat: "Memory") -> "Memory":
        """This memory after an exact repeat. Whatever else the repeat brings is kept."""
        # A repeat can make a session's memory last, or move one to an area that it names.
        names_no_area = repeat.area in ("session", "knowledge")
        keeps_area = self.standing or (self.area != "session" and names_no_area)
        kept = self if keeps_area else repeat
        return replace(
            self,
            priority=min(1.0, round(self.priority + REPEAT_BONUS, 6)),
            area=kept.area,
            ends_with=kept.ends_with,
            standing=self.standing or repeat.standing,
            topic=self.topic or repeat.topic,
            tags=list(dict.fromkeys(self.tags + repeat.tags)),
            files=list(dict.fromkeys(self.files + repeat.files)),
            file_hashes=self.file_hashes | repeat.file_hashes,
            anchors=[
                *(a for a in self.anchors if a["path"] not in repeat.file_hashes),
                *repeat.anchors,
            ],
            origin=self.origin_after(repeat),
            pinned=self.pinned or repeat.pinned,
        )


def decision_text(topic: str, decision: str) -> str:
    """A decision's memory starts with its topic, so that either finds it."""
    return f"{topic}: {decision}"
