"""Listing, renaming, merging and deleting projects, and following a folder into git."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from brain.schemas.errors import Unavailable
from brain.schemas.fields import FilePath, Maybe, Model, Name, Request
from brain.schemas.paths import MOST_FOLDERS
from brain.schemas.tool import Effect, Folder, Nothing, Queue, Tool

CHANGE_S = 3600
"""The longest that a change to a project may take."""
AliasKind = Literal["name", "clone", "merged", "folder"]
"""Given by `rename`, a first commit's id, a merged project's, or a folder's from before git."""
_FolderId = Annotated[str, Field(pattern="^dir-[0-9a-f]{12}$")]
_RepositoryId = Annotated[str, Field(pattern="^git-[0-9a-f]{12}$")]


class Merged(Unavailable):
    """A call's project was merged into another while the call was on its way."""


class Alias(Model):
    project: str
    kind: AliasKind


class AllAliases(Model):
    aliases: dict[str, Alias]


READ_ALIASES = Tool(
    "read_aliases", "Copy the projects' aliases to Redis.", Nothing, AllAliases, Queue.RECALL
)


class Project(Model):
    id: str
    name: str
    aliases: list[str] = Field(default_factory=list)
    """What else BRAIN_PROJECT can be to reach it."""
    folders: list[str] = Field(default_factory=list)
    """Where it has been used, the latest first."""
    last_used: datetime | None = None
    memories: int = 0
    """Those in force, decisions among them."""
    decisions: int = 0
    earlier_versions: int = 0
    tasks: int = 0
    snapshots: int = 0
    messages: int = 0
    episodes: int = 0

    @property
    def is_empty(self) -> bool:
        kept = (self.memories, self.earlier_versions, self.tasks, self.snapshots, self.messages)
        return not (any(kept) or self.episodes)


class Listing(Model):
    projects: list[Project]
    current: str
    """The id of the caller's."""


class Changed(Model):
    success: bool = True
    error: Maybe[str] = None
    candidates: Maybe[list[Project]] = None
    """What a name that is unknown or ambiguous may have meant."""
    project: Maybe[Project] = None
    """As it is now. A deleted one, as it was."""
    former: Maybe[Project] = None
    """The one that was renamed or merged, as it was."""
    repeats: Maybe[int] = None
    """Memories that both projects had."""
    superseded: Maybe[int] = None
    """Decisions that gave way to a later one on their topic."""
    locked_out: Maybe[list[str]] = None
    """Tokens that allowed the merged project and do not allow the one that has its data now."""
    dry_run: Maybe[bool] = None


class _Change(Request):
    @property
    def patience_s(self) -> float:
        return CHANGE_S


class Rename(_Change):
    project: Name
    name: Name


class Merge(_Change):
    project: Name
    into: Name


class Delete(_Change):
    project: Name
    dry_run: bool = False


class Follow(_Change):
    """What a checkout knows of the ids that it may have had, and that its clones will have."""

    project: Name
    first_commit: _RepositoryId | None = None
    """The id that a clone derives."""
    provisional: bool = False
    """Whether `project` was made up while the first commit was not known."""
    folders: dict[_FolderId, FilePath] = Field(default_factory=dict, max_length=MOST_FOLDERS)
    """The ids of its folders before they were in git, each with its name in the repository."""
    superproject: Name | None = None
    paths: list[Folder] = Field(default_factory=list, max_length=2)
    """Where a submodule is, and where it was if it has been moved."""
    started_here: bool = False
    """Whether it came from `git init`, and is no clone."""


class Followed(Model):
    success: bool = True
    remarks: list[str] = Field(default_factory=list)
    """What was left for an admin to merge."""


SHOW_PROJECTS = Tool(
    "show_projects", "Describe every project.", Nothing, Listing, Queue.CLEANUP, for_admins=True
)
RENAME_PROJECT = Tool(
    *("rename_project", "Give a project a name.", Rename, Changed, Queue.CLEANUP, Effect.WRITES),
    for_admins=True,
)
MERGE_PROJECT = Tool(
    *("merge_project", "Move a project into another.", Merge, Changed, Queue.CLEANUP),
    Effect.WRITES,
    for_admins=True,
)
DELETE_PROJECT = Tool(
    *("delete_project", "Erase a project.", Delete, Changed, Queue.CLEANUP, Effect.ERASES),
    for_admins=True,
)
FOLLOW = Tool(
    "follow", "Bring along what a checkout stored.", Follow, Followed, Queue.CLEANUP, Effect.WRITES
)
ABOUT_PROJECTS = (SHOW_PROJECTS, RENAME_PROJECT, MERGE_PROJECT, DELETE_PROJECT, FOLLOW)
