"""Follows a session's failed commands, to see what made each of them work."""

import re
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from brain.core.same_error import error_marks, is_same_error
from brain.core.shell import Command, Part
from brain.learning.transcripts.steps import Position

_MOST_OPEN = 20
_MOST_ACTIONS = 30
"""After more commands and edited files than this, nobody can say which of them was the cure."""
_MOST_TURNS = 10

_VERBOSITY = re.compile(r"-[qvsx]+|--(?:quiet|verbose|silent|no-header|no-color|tb=\w+|color\S*)")
_RUNS_LESS = re.compile(
    r"-[kmtnh]|--(?:ignore|deselect|skip|exclude|filter|grep|dry-run|collect-only|co|help|version"
    r"|list|no-run|no-verify|exit-zero|passWithNoTests|testNamePattern|testPathIgnore\w*)\b.*|-run"
)
_CHECKS = re.compile(
    r"(?:pytest|unittest|jest|vitest|mocha|rspec|phpunit|tox|mypy|pyright|tsc|eslint|flake8|pylint"
    r"|ruff check|\S+ (?:run )?(?:test|lint|check|vet|clippy|typecheck))\b"
    r"(?!.* (?:--fix|--update\S*|-u|--write|--snapshot-update)\b)"
)
_NOT_THERE = re.compile(
    r"(?i)not found|no such|not find|n't find|can't open|cannot open|missing|unknown|unrecognized"
    r"|invalid|not a |not exist|no rule|no module|no config|unexpected argument|did you mean"
)


@dataclass(frozen=True)
class Run:
    """A command, with its texts as they may be stored."""

    text: str
    command: Command
    folder: str
    """From the top of the work tree, after any `cd` in it."""
    error: str = ""
    conclusive: bool = True
    """Whether it is known how it ended."""


@dataclass
class Failure:
    run: Run
    start: Position
    """That of its turn."""
    steps: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    turns: int = 0
    passed: bool = False
    """The command has gone on to fail in another way, so later steps are not for this error."""

    @property
    def actions(self) -> int:
        return len(self.steps) + len(self.files)


class Failures:
    """Those of one session that are still open."""

    def __init__(self) -> None:
        self._open: list[Failure] = []

    @property
    def earliest(self) -> Position | None:
        return self._open[0].start if self._open else None

    def next_turn(self) -> None:
        for failure in self._open:
            failure.turns += 1
        self._open = [failure for failure in self._open if failure.turns <= _MOST_TURNS]

    def failed(self, run: Run, start: Position) -> None:
        if not (run.command.work and error_marks(run.error)):
            return
        for earlier in [one for one in self._open if _repeats(one.run, run)]:
            # What was done has not cured it, or nothing was done that could explain the change.
            if is_same_error(earlier.run.error, run.error) or not earlier.actions:
                self._open.remove(earlier)
            earlier.passed = True
        self._open = [*self._open[1 - _MOST_OPEN :], Failure(run, start)]

    def edited(self, path: str) -> None:
        for failure in self._open:
            if not failure.passed and path not in failure.files:
                failure.files.append(path)

    def worked(self, run: Run) -> list[Failure]:
        """The failures that have now been cured, each with all its steps."""
        cured, still_open = [], []
        is_action = any(not _CHECKS.match(" ".join(part.words)) for part in run.command.work)
        for failure in self._open:
            again = _repeats(failure.run, run) or _corrects(failure.run, run)
            if again and run.conclusive:
                if _differs(failure.run, run) and not failure.passed:
                    moved = failure.run.folder != run.folder and not run.command.folders
                    failure.steps.append(f"cd {run.folder} && {run.text}" if moved else run.text)
                if 0 < failure.actions <= _MOST_ACTIONS:
                    cured.append(failure)
                continue
            if is_action and not (again or failure.passed) and run.text not in failure.steps:
                failure.steps.append(run.text)
            if failure.actions <= _MOST_ACTIONS:
                still_open.append(failure)
        self._open = still_open
        return cured


def _essence(part: Part) -> tuple[str, ...]:
    return tuple(word for word in part.words if not _VERBOSITY.fullmatch(word))


def _repeats(failed: Run, run: Run) -> bool:
    """Whether `run` does all that the failed command did, in the same folder."""
    done = [_essence(part) for part in run.command.work]
    return failed.folder == run.folder and all(
        any(_covers(words, _essence(part)) for words in done) for part in failed.command.work
    )


def _covers(words: tuple[str, ...], failed: tuple[str, ...]) -> bool:
    """As a run of the whole suite covers a run of one of its tests."""
    if words == failed:
        return True
    if not (words and _CHECKS.match(" ".join(words)) and len(words) <= len(failed)):
        return False
    *same, last = words
    return tuple(same) == failed[: len(same)] and (
        last == failed[len(same)]
        or failed[len(same)].startswith((f"{last.rstrip('/')}/", f"{last}::"))
    )


def _differs(failed: Run, run: Run) -> bool:
    """Whether the command itself was changed, in more than how much it prints."""

    def typed(one: Run) -> set[tuple[str, ...]]:
        return {
            tuple(word for word in part.typed if not _VERBOSITY.fullmatch(word))
            for part in one.command.work
        }

    if failed.folder != run.folder:
        return True
    before = typed(failed)
    return any(not any(_covers(new, old) for old in before) for new in typed(run) - before)


def _corrects(failed: Run, run: Run) -> bool:
    """Whether `run` is evidently the failed command, put right."""
    if not run.command.work:
        return False
    old, new = _essence(failed.command.work[-1]), _essence(run.command.work[-1])
    not_there = bool(_NOT_THERE.search(failed.error))
    if failed.folder != run.folder:
        return old == new and not_there
    gone, added = [word for word in old if word not in new], [w for w in new if w not in old]
    if any(map(_RUNS_LESS.fullmatch, added)) or len(gone) > 2 or not old or not new:
        return False
    if not gone:  # An option was added, perhaps with its value.
        return bool(added) and added[0].startswith("-") and old[0] == new[0]
    if gone == [old[0]] and added == [new[0]]:  # Another program, for the same arguments.
        return _are_alike(old[0], new[0]) or (len(old) > 1 and old[0] in failed.error)
    if old[0] != new[0] or len(added) > 2 or gone[0].partition("=")[0] not in failed.error:
        return False
    if gone[0].startswith("-"):
        return True
    return not_there and len(gone) == len(added) == 1 and _are_alike(gone[0], added[0])


def _are_alike(one: str, other: str) -> bool:
    return one in other or SequenceMatcher(None, one[-100:], other[-100:]).ratio() >= 0.7
