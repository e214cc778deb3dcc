"""How a caller's side, which alone sees git, reports what has become of memories' branches."""

from typing import Literal

from pydantic import Field

from brain.schemas.continuity import Done
from brain.schemas.fields import Json, Model, Name, Request
from brain.schemas.tool import Effect, Nothing, Queue, Tool

MOST_REPORTED = 2000


class UnmergedOrigins(Model):
    origins: dict[str, Json]
    """By memory. Those of open branches come first."""


UNMERGED_ORIGINS = Tool(
    "unmerged_origins",
    "The origins of the live memories that are not known to be merged.",
    Nothing,
    UnmergedOrigins,
    Queue.RECALL,
)


class BranchFate(Request):
    id: Name
    commit: Name
    """That of the origin which was judged. A repeat may have given the memory another since."""
    fate: Literal["merged", "unmerged", "abandoned"]


class BranchFates(Request):
    fates: list[BranchFate] = Field(max_length=MOST_REPORTED)


SETTLE_BRANCHES = Tool(
    "settle_branches",
    "Note that the branches of memories were merged, abandoned or restored.",
    BranchFates,
    Done,
    Queue.SESSION,
    Effect.WRITES,
)
