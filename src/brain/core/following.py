"""Decides what follows a checkout that has become a repository, been committed to, or nested."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from brain.core.aliases import Aliases, may_use, resolve, tokens_for
from brain.schemas.access import Grant
from brain.schemas.projects import Follow
from brain.schemas.tool import Caller


@dataclass(frozen=True)
class Step:
    what: Literal["clone", "merged", "folder", "work"]
    """The kind of alias that `source` becomes, or "work" if only that moves."""
    source: str
    target: str
    folder: str = "."
    """Where the source's files are in the target."""


@dataclass(frozen=True)
class Known:
    aliases: Aliases
    grants: Sequence[Grant]
    holding: Collection[str]
    """Those of the projects in question that have data or a given name."""
    working: Collection[str]
    """Those that have tasks, snapshots or messages."""
    folders: Collection[str]
    """Where the checkout's project has been used."""


@dataclass
class Plan:
    steps: list[Step] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def plan(request: Follow, caller: Caller, known: Known) -> Plan:
    planner = _Planner(request, caller, known)
    planner.stay_merged()
    planner.meet_clones()
    planner.bring_folders()
    planner.hand_up_work()
    return planner.plan


class _Planner:
    def __init__(self, request: Follow, caller: Caller, known: Known) -> None:
        self._request, self._caller, self._known = request, caller, known
        self._here, self.plan = resolve(request.project, known.aliases), Plan()

    def stay_merged(self) -> None:
        """A folder that was merged into a project stays in it as a repository."""
        for former, folder in self._request.folders.items():
            alias = self._known.aliases.get(former)
            is_new = self._here == self._request.project and self._here not in self._known.holding
            if alias and alias.kind == "merged" and folder == "." and is_new:
                self._join(alias.project)

    def meet_clones(self) -> None:
        first, known = self._request.first_commit, self._known
        is_chosen = not self._request.project.startswith("git-")  # Someone has edited the pin.
        if not first or first == self._request.project or is_chosen:
            return
        if (there := resolve(first, known.aliases)) == self._here:
            return
        is_unused = there == first and there not in known.holding
        if is_unused and self._tokens(there) <= self._tokens(self._here):
            if self._may_use(there, self._here):
                self.plan.steps.append(Step("clone", there, self._here))
            return
        # With a history of its own, it has only checked out another repository's.
        has_history = any(
            (alias.project, alias.kind) == (self._here, "clone") for alias in known.aliases.values()
        )
        if self._request.provisional and self._here == self._request.project and not has_history:
            # Nothing proves that the two are one repository, so this is as much as any merge.
            self._join(there, self._caller.role == "admin" or self._here not in known.holding)

    def bring_folders(self) -> None:
        for former, folder in self._request.folders.items():
            if former in self._known.holding and former != self._here:
                self._add(Step("folder", former, self._here, folder))

    def hand_up_work(self) -> None:
        """A submodule's memories are read where they are. Its work is the superproject's."""
        request, known = self._request, self._known
        if not request.superproject:
            return
        above = resolve(request.superproject, known.aliases)
        sources = {self._here, *(step.source for step in self.plan.steps)}
        only_here = {*known.folders} <= {*request.paths} if known.folders else request.started_here
        if only_here and above not in sources and not sources.isdisjoint(known.working):
            self._add(Step("work", self._here, above))

    def _join(self, target: str, allowed: bool = True) -> None:
        if target != self._here and self._add(Step("merged", self._here, target), allowed):
            self._here = target

    def _add(self, step: Step, allowed: bool = True) -> bool:
        """No token may gain or lose anything by it."""
        if not self._may_use(step.source, step.target):
            return False
        if allowed and self._tokens(step.source) == self._tokens(step.target):
            self.plan.steps.append(step)
            return True
        if step.what != "work" and step.source in self._known.holding:
            self.plan.remarks.append(
                f"What this folder stored as {step.source} was not moved to {step.target}: on a "
                f"gateway with tokens, an admin decides that. To move it, run "
                f"`brain project merge {step.source} {step.target}`."
            )
        return False

    def _may_use(self, *projects: str) -> bool:
        return all(may_use(self._caller, project, self._known.aliases) for project in projects)

    def _tokens(self, project: str) -> set[str]:
        return tokens_for(project, self._known.grants, self._known.aliases)
