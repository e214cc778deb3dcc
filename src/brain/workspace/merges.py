"""Whether the work up to a commit is in another's history: merged, squashed or rebased.

Each question is put to git once for all the commits.
"""

import os
import re
from collections.abc import Collection, Iterable
from typing import Literal

from brain.workspace.git_objects import Git
from brain.workspace.line_changes import lines_of, share_applied, was_applied

Arrival = Literal["ancestor", "applied", "partly", "absent", "unknown"]
Edits = dict[str, tuple[str, str]]
"""By path, the ids of a file before and after. That of a missing file is all zeros."""

_RAW = ("-r", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-ext-diff")
_EDIT = re.compile(rb":\d+ \d+ (\w+) (\w+) \w+\0([^\0]*)\0|([0-9a-f]{40,64})[\0\n]")
_MOST_COMMITS = 5000
_MOST_PATHS_NAMED = 500
_MOST_VERSIONS = 30
_OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class Merges:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._exists: dict[str, bool] = {}
        self._bases: dict[str, list[str]] = {}
        self._edits: dict[tuple[str, str], Edits] = {}
        self._arrivals: dict[tuple[str, str], Arrival] = {}
        self._messages: dict[tuple[str, ...], str] = {}

    def existing(self, commits: Iterable[str]) -> list[str]:
        """Those that this clone has. Ids come from the store, so nothing else is passed on."""
        asked = [commit for commit in commits if _OBJECT_ID.fullmatch(commit)]
        if new := [commit for commit in asked if commit not in self._exists]:
            found = self._git.ids(f"{commit}^{{commit}}" for commit in new)
            self._exists |= {commit: bool(found[f"{commit}^{{commit}}"]) for commit in new}
        return [commit for commit in asked if self._exists[commit]]

    def arrivals(self, tips: Iterable[str], target: str) -> dict[str, Arrival]:
        asked = list(tips)
        if new := [tip for tip in asked if (tip, target) not in self._arrivals]:
            found = self._find_arrivals(new, target)
            self._arrivals |= {(tip, target): found.get(tip, "unknown") for tip in new}
        return {tip: self._arrivals[tip, target] for tip in asked}

    def descends(self, tip: str, ancestor: str) -> bool:
        return self._bases_of([ancestor], tip).get(ancestor) == ancestor

    def edits(self, tip: str, target: str) -> Edits:
        """What `tip` has changed since it parted from `target`."""
        self._load_edits(self._bases_of([tip], target), target)
        return self._edits.get((tip, target), {})

    def versions(
        self, paths: Collection[str], target: str, since: list[str]
    ) -> dict[str, list[str]]:
        """The ids that each file has had, oldest first. One that has not changed is left out."""
        named = [f":(literal){path}" for path in paths] if len(paths) <= _MOST_PATHS_NAMED else []
        walk = ["rev-list", "--first-parent", "--parents", f"--max-count={_MOST_COMMITS}", target]
        lines = self._git.run(*walk, "--not", *since).decode().splitlines()
        steps = [" ".join(line.split()[:2]) for line in reversed(lines)]
        output = self._git.run("diff-tree", "--stdin", *_RAW, "--", *named, given=steps)
        found: dict[str, list[str]] = {}
        for before, after, path, _ in _EDIT.findall(output):
            if path:
                found.setdefault(os.fsdecode(path), [before.decode()]).append(after.decode())
        return found

    def messages(self, target: str, since: list[str]) -> str:
        """Of the commits that `target` has gained, without those of the branches merged in."""
        if (key := (target, *since)) not in self._messages:
            walk = ["rev-list", "--first-parent", f"--max-count={_MOST_COMMITS}", "--format=%B"]
            output = self._git.run(*walk, target, "--not", *since)
            self._messages[key] = output.decode(errors="replace")
        return self._messages[key]

    def _bases_of(self, tips: list[str], target: str) -> dict[str, str]:
        """Without those that this clone lacks, or that have no history in common with `target`."""
        there = self.existing([target, *tips])
        pairs = {tip: f"{target}...{tip}" for tip in tips if tip in there and target in there}
        self._bases |= self._git.merge_bases({*pairs.values()} - self._bases.keys())
        return {tip: self._bases[pair][0] for tip, pair in pairs.items() if self._bases[pair]}

    def _load_edits(self, bases: dict[str, str], target: str) -> None:
        new = [t for t, base in bases.items() if t != base and (t, target) not in self._edits]
        steps = [f"{tip} {bases[tip]}" for tip in new]
        output = self._git.run("diff-tree", "--stdin", *_RAW, given=steps) if new else b""
        self._edits |= {(tip, target): {} for tip in new}
        edits: Edits = {}
        for before, after, path, tip in _EDIT.findall(output):
            if tip:
                edits = self._edits[tip.decode(), target]
            else:
                edits[os.fsdecode(path)] = before.decode(), after.decode()

    def _find_arrivals(self, tips: list[str], target: str) -> dict[str, Arrival]:
        bases = self._bases_of(tips, target)
        found: dict[str, Arrival] = {
            t: "ancestor" if t == b else "absent" for t, b in bases.items()
        }
        # If the target has gained nothing since the fork, it cannot have gained this.
        open_ = {tip: base for tip, base in bases.items() if base not in (tip, target)}
        self._load_edits(open_, target)
        if not (paths := {path for tip in open_ for path in self._edits[tip, target]}):
            return found
        floor = sorted({*open_.values()})
        if len(floor) > 1:
            floor = self._git.words("merge-base", "--octopus", *floor, may_fail=True)
        versions = self.versions(paths, target, floor)
        for tip in open_:
            self._git.check_time()
            found[tip] = self._compare(self._edits[tip, target], versions)
        return found

    def _compare(self, edits: Edits, versions: dict[str, list[str]]) -> Arrival:
        since = {path: _from(edits[path][0], versions.get(path, [])) for path in edits}
        if not edits or any(len(ids) < 2 for ids in since.values()):
            return "absent"
        differing = [path for path, (_, after) in edits.items() if after not in since[path][1:]]
        if not differing:
            return "applied"
        wanted = [blob for path in edits for blob in (edits[path][1], *since[path])]
        lines = {blob: lines_of(text) for blob, (_, text) in self._git.files(wanted).items()}
        if all(was_applied(lines[edits[p][1]], [lines[v] for v in since[p]]) for p in differing):
            return "applied"
        ends = [
            (lines[start], lines[end], lines[since[p][-1]]) for p, (start, end) in edits.items()
        ]
        return "partly" if share_applied(ends) >= 0.5 else "absent"


def _from(start: str, versions: list[str]) -> list[str]:
    """`start`, and the first versions that came after it."""
    later = versions[versions.index(start) + 1 :] if start in versions else versions[1:]
    return [start, *later[:_MOST_VERSIONS]]
