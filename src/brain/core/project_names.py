"""Which project a person means, and which names a project can be given."""

import difflib
import re
from collections.abc import Sequence

from brain.core.quoting import name as quoted
from brain.schemas.access import EVERY_PROJECT
from brain.schemas.projects import Project

_MOST_CANDIDATES = 10
_DERIVED = re.compile("(git|dir)-[0-9a-f]{12}")


class Refused(Exception):
    """An expected outcome, which the caller gets as `success: false`."""

    def __init__(self, reason: str, candidates: Sequence[Project] = ()) -> None:
        super().__init__(f"{reason} Nothing was changed.")
        self.candidates = list(candidates)


def is_listed(project: Project) -> bool:
    """To have been looked at does not make a folder a project."""
    return not project.is_empty or project.name in project.aliases


def choose(given: str, known: Sequence[Project]) -> Project:
    """By what BRAIN_PROJECT would reach, else by name. One that is not listed comes last."""
    listed = [project for project in known if is_listed(project)]
    for among in (listed, known):
        exact = [project for project in among if given in (project.id, *project.aliases)]
        found = exact or [project for project in among if project.name == given]
        if len(found) == 1:
            return found[0]
        if found:
            raise Refused(f"{len(found)} projects are named {quoted(given)}. Give an id.", found)
    raise Refused(f"No project has the name or id {quoted(given)}.", _nearest(given, listed))


def _nearest(given: str, listed: Sequence[Project]) -> list[Project]:
    def likeness(project: Project) -> float:
        names = (name.casefold() for name in (project.name, project.id, *project.aliases))
        return max(difflib.SequenceMatcher(None, given.casefold(), n).ratio() for n in names)

    return sorted(listed, key=likeness, reverse=True)[:_MOST_CANDIDATES]


def check_name(name: str, project: Project, known: Sequence[Project]) -> None:
    """Refuses a name that `project` cannot have. `known` has every project, whoever asks."""
    if name in (project.id, *project.aliases):
        return
    for other in known:
        reaches_it = name in other.aliases or (is_listed(other) and name in (other.id, other.name))
        if other.id != project.id and reaches_it:
            raise Refused(
                f"The name {quoted(name)} is taken by another project. Pick another, or make the "
                "two one with `brain project merge`."
            )
    if _DERIVED.fullmatch(name):
        raise Refused(f"{quoted(name)} has the form of the id of a repository or a folder.")
    if not name.isprintable():
        raise Refused("A name cannot have control characters or line breaks.")
    if name == EVERY_PROJECT or "," in name:
        raise Refused("A name cannot be * or have a comma: in a token, those mean other projects.")
    if is_path(name):
        raise Refused(f"{quoted(name)} would be taken for a folder.")


def is_path(given: str) -> bool:
    return given.partition("/")[0] in ("", ".", "..") and bool(given)
