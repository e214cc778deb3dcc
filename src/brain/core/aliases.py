"""Which project a name leads to, and which projects a token's names allow."""

from collections.abc import Iterable, Mapping

from brain.schemas.access import EVERY_PROJECT, Grant
from brain.schemas.errors import Forbidden
from brain.schemas.projects import Alias
from brain.schemas.tool import Caller

Aliases = Mapping[str, Alias]
_OF_THE_SAME_PROJECT = ("name", "clone")
"""Any other alias stood for less than its project holds now, so it gives a token no access."""


def resolve(name: str, aliases: Aliases) -> str:
    return aliases[name].project if name in aliases else name


def allowed_by(names: Iterable[str], aliases: Aliases) -> set[str]:
    return {
        aliases[name].project
        if name in aliases and aliases[name].kind in _OF_THE_SAME_PROJECT
        else name
        for name in names
    }


def tokens_for(project: str, grants: Iterable[Grant], aliases: Aliases) -> set[str]:
    """The names of the tokens in force that allow it, among those that do not allow all."""
    limited = (g for g in grants if not g.revoked_at and EVERY_PROJECT not in g.projects)
    return {grant.name for grant in limited if project in allowed_by(grant.projects, aliases)}


def may_use(caller: Caller, project: str, aliases: Aliases) -> bool:
    return caller.every_project or project in allowed_by(_granted(caller), aliases)


def _granted(caller: Caller) -> list[str]:
    """A gateway of an earlier release has checked these, and passes on no list."""
    return caller.granted or _named(caller)


def _named(caller: Caller) -> list[str]:
    return [caller.project, *filter(None, [caller.own_project]), *caller.submodules]


def names_used_by(caller: Caller) -> list[str]:
    """Those whose aliases `settle` needs."""
    return [*_named(caller), *(caller.granted or ())]


def settle(caller: Caller, aliases: Aliases, *, for_good: bool = True) -> Caller:
    """The caller, with the id of each project that it names.

    Refuses a project that its token does not allow, and leaves out such submodules. Unless
    `for_good`, the aliases may be out of date, and the worker looks them up again.
    """

    def project_of(name: str) -> str:
        # A folder outside git that is where a repository once started has nothing to do with it.
        is_here = caller.checkout and caller.checkout.project == name
        is_anew = is_here and name in aliases and aliases[name].kind == "folder"
        return name if is_anew else resolve(name, aliases)

    for name in filter(None, (caller.project, caller.own_project)):
        if not may_use(caller, project_of(name), aliases):
            raise Forbidden(_refusal(name, _granted(caller)))
    project = project_of(caller.project)
    submodules = {resolve(name, aliases): folder for name, folder in caller.submodules.items()}
    checkout = caller.checkout
    if checkout and checkout.project != project:
        is_own = checkout.project == caller.project  # An export also visits other projects.
        moved = {"project": project, "names_it": False}
        checkout = checkout.model_copy(update=moved) if is_own else None
    return caller.model_copy(
        update={
            "project": project,
            "own_project": caller.own_project and project_of(caller.own_project),
            "label": caller.label if project == caller.project else None,
            "checkout": checkout,
            "submodules": {
                one: folder
                for one, folder in submodules.items()
                if one != project and may_use(caller, one, aliases)
            },
            "settled": for_good,
        }
    )


def _refusal(name: str, granted: list[str]) -> str:
    if name in granted:
        return (
            f"{name} has been merged into a project that this token does not allow. "
            "Ask for another token."
        )
    return (
        f"This token is for {', '.join(granted)}, not {name}. "
        "Set BRAIN_PROJECT, or ask for another token."
    )
