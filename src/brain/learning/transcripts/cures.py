"""Follows a session's failed commands, to see what made each of them work."""

import re
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq

from brain.core.same_error import error_marks, is_same_error
from brain.core.shell import Command
from brain.learning.transcripts.steps import Position

_MOST_OPEN = 20
_MOST_ACTIONS = 30
"""After more commands and edited files than this, nobody can say which of them was the cure."""
_MOST_TURNS = 10

_SET_UP = ("source", ".", "export", "unset")
_RIVALS = {"npm", "pnpm", "yarn", "bun"}
_VERSION = "0123456789."
_TIMING = re.compile(r"\b(?:time|timeout \S+) ")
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
_PROBE = re.compile(
    r"(?:python[\d.]* -c|node -[ep]) (?!.*(?:write|open\(|remove|unlink|mkdir|makedirs|…))"
    r".*(?:print|console\.log)\("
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
        if not (_programs(run) and error_marks(run.error)):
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
        is_action = bool(self._open) and _is_action(run)
        for failure in self._open:
            repeats = _repeats(failure.run, run)
            again = repeats or _corrects(failure.run, run)
            if again and run.conclusive:
                if not failure.passed and (not repeats or _differs(failure.run, run)):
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


def _essence(words: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(word for word in words if not _VERBOSITY.fullmatch(word))


def _programs(run: Run) -> list[tuple[str, ...]]:
    """What it runs, apart from setting up its shell."""
    return [_essence(part.words) for part in run.command.work if part.words[0] not in _SET_UP]


def _is_action(run: Run) -> bool:
    """Whether it may have changed anything. Another test, or a look in a set-up shell, has not."""
    if programs := _programs(run):
        return not all(_is_check(words) or _PROBE.match(" ".join(words)) for words in programs)
    parts = run.command.parts
    return bool(run.command.work) and all(part.words[0] in (*_SET_UP, "cd") for part in parts)


def _is_check(words: tuple[str, ...]) -> bool:
    return bool(_CHECKS.match(" ".join(words)))


def _repeats(failed: Run, run: Run) -> bool:
    """Whether `run` does all that the failed command did, in the same folder."""
    done = _programs(run)
    return failed.folder == run.folder and all(
        any(_covers(words, old, failed.error) for words in done) for old in _programs(failed)
    )


def _covers(words: tuple[str, ...], failed: tuple[str, ...], error: str) -> bool:
    """A run of more tests does too, and so does a run of just those that the error names."""
    if words == failed or not _is_check(failed):
        return words == failed
    shared = sum(1 for _ in takewhile(bool, map(eq, words, failed)))
    own, others = words[shared:], failed[shared:]
    if not _is_check(words[:shared]):
        return False
    if not own:
        return True
    wider = others and others[0].startswith((f"{own[0].rstrip('/')}/", f"{own[0]}::"))
    named = all(re.search(r"[./]", word) and word in error for word in own)
    return bool(wider and len(own) == 1) or named


def _differs(failed: Run, run: Run) -> bool:
    """Whether a command that repeats the failed one has gained something, such as a variable."""

    def trimmings(one: Run) -> set[str]:
        around = (part.typed[: len(part.typed) - len(part.words) + 1] for part in one.command.work)
        return {_TIMING.sub("", " ".join(words)) for words in around}

    added_program = len(run.command.work) > len(failed.command.work) and _is_action(run)
    return added_program or not trimmings(run) <= trimmings(failed)


def _corrects(failed: Run, run: Run) -> bool:
    """Whether `run` is evidently the failed command, put right."""
    if not (programs := _programs(run)):
        return False
    old, new = _programs(failed)[-1], programs[-1]
    not_there = bool(_NOT_THERE.search(failed.error))
    if failed.folder != run.folder:
        return old == new and not_there
    gone, added = [word for word in old if word not in new], [w for w in new if w not in old]
    if any(map(_RUNS_LESS.fullmatch, added)) or not (old and new) or len(gone) > 2:
        return False
    if not gone:  # An option was added, perhaps with its value.
        return bool(added) and added[0].startswith("-") and old[0] == new[0]
    if len(added) > 2:
        return False
    blamed = gone[0].partition("=")[0] in failed.error
    if old[0] != new[0]:
        absent = blamed and not_there and (len(old) > 1 or _are_alike(old[0], new[0]))
        kin = old[0].rstrip(_VERSION) == new[0].rstrip(_VERSION) or {old[0], new[0]} <= _RIVALS
        return gone == [old[0]] and (absent or kin)
    if blamed and (gone[0].startswith("-") or gone[0].isdigit()):
        return True
    if not len(gone) == len(added) == 1:
        return False
    variant = "install" in old and added[0].startswith(gone[0])
    return variant or (blamed and not_there and _are_alike(gone[0], added[0]))


def _are_alike(one: str, other: str) -> bool:
    return one in other or SequenceMatcher(None, one[-100:], other[-100:]).ratio() >= 0.7
