"""Decides what has become of a branch, from what its refs, its log and git's history show."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from brain.core.validity import Fate
from brain.workspace.git_objects import Git
from brain.workspace.merges import Merges

_ARRIVED = ("ancestor", "applied")
_MOST_CARRIERS = 5


class Case(NamedTuple):
    """All that refs and logs say of one origin. The same case always has the same answer."""

    origin: Mapping[str, Any]
    name: str
    """The branch's, after any rename."""
    logged: dict[str, bool] | None
    """Its later tips, as `BranchLog.tips_since` gives them. None in another clone."""
    namesakes: list[str]
    """The tips of other branches of that name, such as its remote twin or a later branch."""
    is_open: bool
    """Whether the very branch is known to exist."""


class Verdict(NamedTuple):
    fate: Fate | None
    """None if there is no telling."""
    target: str | None = None
    """The tip of the default branch that has the work."""


class Judge:
    def __init__(self, git: Git, targets: list[str]) -> None:
        """`targets` are the default branch's tips, the remote's first."""
        self._git, self._targets, self._merges = git, targets, Merges(git)

    def prepare(self, cases: Sequence[Case]) -> None:
        """Asks about all their commits together."""
        tips = [t for c in cases for t in (c.origin["commit"], *(c.logged or ()), *c.namesakes)]
        earlier = [tip for case in cases for tip in case.origin.get("defaults", ())]
        self._merges.existing([*tips, *earlier, *self._targets])
        for target in self._targets:
            self._merges.arrivals(tips, target)

    def verdict(self, case: Case) -> Verdict:
        twins = [tip for tip in case.namesakes if self._continues(case, tip)]
        for target in self._targets:
            if self._is_merged(case, twins, target):
                return Verdict("merged", target)
        return Verdict("unmerged" if case.is_open or twins else self._when_deleted(case))

    def _continues(self, case: Case, tip: str) -> bool:
        """Whether a branch of the same name is the same branch."""
        origin = case.origin
        if tip == origin["commit"] or tip in (case.logged or ()):
            return True
        own = [t for t, is_own in (case.logged or {}).items() if is_own]
        if self._merges.descends(tip, own[-1] if own else origin["commit"]):
            return True
        edits = self._merges.edits(tip, self._targets[0])  # It may have been amended or rebased.
        return any(path in edits for path in origin.get("sample", ()))

    def _is_merged(self, case: Case, twins: list[str], target: str) -> bool:
        origin, commit = case.origin, case.origin["commit"]
        if target in (earlier := origin.get("defaults", [])):
            return False
        tips = dict.fromkeys(twins, True) | (case.logged or {})
        tips.pop(commit, None)
        if not origin.get("unstarted"):
            tips[commit] = True
        arrivals = self._merges.arrivals(tips, target)
        # To catch up with the default branch is not to be merged into it.
        arrived = [tip for tip, is_own in tips.items() if is_own and arrivals[tip] in _ARRIVED]
        for then in self._merges.existing(earlier) if arrived else ():
            before = self._merges.arrivals(arrived, then)
            arrived = [tip for tip in arrived if before[tip] not in _ARRIVED]
        if arrived:
            return True
        if case.is_open and "partly" not in arrivals.values():
            return False
        return self._left_a_trace(case, target, [*tips])

    def _left_a_trace(self, case: Case, target: str, tips: list[str]) -> bool:
        """For work that was changed on its way in, or whose commits this clone does not have."""
        origin, merges = case.origin, self._merges
        if not (since := merges.existing(origin.get("defaults") or [origin["commit"]])):
            return False
        messages = merges.messages(target, since)
        if any(
            f"\ncommit {tip}\nAuthor" in messages for tip in tips
        ):  # As `merge --squash` has it.
            return True
        has_commit = bool(merges.existing([origin["commit"]]))
        # Where the branch's own commits can be seen, such a message is of a later namesake.
        is_seen = case.logged is not None or (has_commit and not origin.get("unstarted"))
        if not is_seen and _merge_of(case.name).search(messages):
            return True
        if has_commit or not (sample := origin.get("sample")):
            return False
        versions = merges.versions(sample, target, since)
        found = sum(blob in versions.get(path, [])[1:] for path, blob in sample.items())
        return found * 2 > len(sample)

    def _when_deleted(self, case: Case) -> Fate | None:
        origin, is_ours = case.origin, case.logged is not None
        own = [tip for tip, is_own in (case.logged or {}).items() if is_own]
        if not own and origin.get("unstarted"):
            return "abandoned" if is_ours else None
        last = own[-1] if own else origin["commit"]
        arrivals = {self._merges.arrivals([last], target)[last] for target in self._targets}
        if (
            is_ours
            and {*self._targets} <= {*origin.get("defaults", ())}
            and arrivals == {"unknown"}
        ):
            return "abandoned"  # Its commits have been pruned, but nothing has been merged since.
        if arrivals & {"unknown", "partly"}:
            return None
        if arrivals & {*_ARRIVED}:  # It was merged before the memory, and nothing followed.
            return "abandoned" if is_ours else None
        if self._is_carried(last):
            return "unmerged"
        # Another clone has fetched the branch and lost it, but may have missed its last commits.
        return "abandoned" if is_ours or not self._touches_its_files(last) else None

    def _is_carried(self, tip: str) -> bool:
        """Whether it lives on in another branch, perhaps squashed into a recent one."""
        listing = ["for-each-ref", "--format=%(objectname)", "refs/heads", "refs/remotes"]
        if self._git.words(*listing, f"--contains={tip}", "--count=1"):
            return True
        recent = [f"--no-merged={target}" for target in self._targets]
        recent += ["--sort=-committerdate", f"--count={_MOST_CARRIERS}"]
        others = self._git.words(*listing, *recent)
        paths = self._merges.edits(tip, self._targets[0]).keys()
        return any(
            self._merges.arrivals([tip], other)[tip] in _ARRIVED
            for other in others
            if paths <= self._merges.edits(other, self._targets[0]).keys()
        )

    def _touches_its_files(self, tip: str) -> bool:
        return any(
            paths.keys() & self._merges.versions(paths, target, [tip]).keys()
            for target in self._targets
            if (paths := self._merges.edits(tip, target))
        )


def _merge_of(branch: str) -> re.Pattern[str]:
    """The subjects that git, GitHub, GitLab and Bitbucket give a merge."""
    name = re.escape(branch)
    return re.compile(
        rf"^Merge (remote-tracking )?branch '(origin/)?{name}'(?! of )"
        rf"|^Merge pull request #\d+ from [^/\s]+/{name}$|^Merged in {name} \(",
        re.MULTILINE,
    )
