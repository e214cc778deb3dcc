"""Who is connected, and what their hosts' hooks report."""

from typing import Annotated, Literal

from pydantic import Field

from brain.schemas.continuity import Done
from brain.schemas.fields import FilePath, Maybe, Name, Request, text_of
from brain.schemas.references import Referring
from brain.schemas.tool import Nothing, Tool


class Attend(Request):
    since: int
    """In epoch milliseconds."""
    host_process: Name | None = None
    host_session: Name | None = None


class Teammate(Attend):
    project: str
    name: str
    session: str
    token: str | None = None


ATTEND = Tool("attend", "Say that this session is alive.", Attend, Done, None)
LEAVE = Tool("leave", "Say that this session has ended.", Nothing, Done, None)


class Event(Request):
    """A host's event, in terms that are the same for every host."""

    kind: Literal["start", "prompt", "edit", "commit", "failure", "compact", "end"]
    host_session: Name
    host_processes: list[Name] = Field(default_factory=list)
    """The processes that may be the host, the nearest first."""
    one_agent_a_process: bool = True
    named: bool = False
    """Whether the caller's name comes from its settings."""
    paths: list[FilePath] = Field(default_factory=list, max_length=5000)
    text: Annotated[str, text_of(10_000, blank=True)] = ""
    context_share: float = 0
    auto_lease: bool = False
    missed_start: bool = False
    """Whether the session's start went unanswered, as when the stack was still coming up."""
    config_changes: list[str] = Field(default_factory=list)


class Reaction(Referring):
    context: Maybe[str] = None
    deny: Maybe[str] = None
    review_due: Maybe[bool] = None
    needs_file: Maybe[dict[str, str]] = None
    """Lines of `context`, each with a file that the hook's checkout must have for it to be said."""


HOOK = Tool("hook", "React to a host's event.", Event, Reaction, None)
