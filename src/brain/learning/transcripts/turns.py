"""Builds episodes from a session's steps. Everything that is stored of a session passes here."""

import hashlib
import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path

from brain.core import shell
from brain.core.corrections import lasting_rule
from brain.core.episodes import storable
from brain.core.error_lines import ends_of, error_of, may_have_failed, reports_an_error
from brain.core.private_spans import Echoes, echoes_of, without_private
from brain.core.quoting import without_retold_blocks
from brain.core.redaction import redact
from brain.learning.transcripts.cures import Failure, Failures, Run
from brain.learning.transcripts.steps import Asked, Edited, Position, Ran, Said, Step
from brain.learning.transcripts.territory import Territory
from brain.schemas.episodes import EPISODE_CHARS, Cure, Episode, Source

_REQUEST_CHARS, _ANSWER_CHARS, _COMMAND_CHARS, _ERROR_CHARS = 2000, 2200, 300, 1000
_ACCOUNT_CHARS = 300
_READ_CHARS = 10_000
_MOST_COMMANDS, _MOST_FILES, _MOST_ANSWERS = 40, 1000, 5
_MOST_IN_A_CURE = 10
_FENCED = re.compile(r"^ *```[^\n]*\n(.*?)(?:^ *```|\Z)", re.DOTALL | re.MULTILINE)
_SNIPPET_LINES = 3
_REPOSITORY_OPTIONS = ("-C", "--prefix", "--cwd", "--directory")


@dataclass
class _Turn:
    asked: Asked
    commands: dict[str, None] = field(default_factory=dict)
    files: dict[str, None] = field(default_factory=dict)
    answers: dict[str, None] = field(default_factory=dict)
    remark: str = ""
    """The last thing that the agent said, if that was not marked as its answer."""
    cured: list[Failure] = field(default_factory=list)
    accounts: list[str] = field(default_factory=list)
    """For each of `cured`, the first thing that the agent said afterwards."""
    strayed: bool = False
    """It has worked in another project, of which its answer may tell."""


class Turns:
    """Of one transcript."""

    def __init__(self, source: Source, territory: Territory, echoes: Echoes) -> None:
        self._source, self._territory, self._echoes = source, territory, echoes
        self._failures = Failures()
        self._turn: _Turn | None = None
        self.needed_from = Position()
        """Where reading must start for the open turn to be built again, with its cures."""

    def start(self, asked: Asked) -> None:
        self._failures.next_turn()
        self.needed_from = self._failures.earliest or asked.start
        self._turn = _Turn(asked) if self._territory.holds(asked.folder) else None

    def take(self, step: Ran | Edited | Said) -> None:
        if not (turn := self._turn):
            return
        if not self._territory.holds(step.folder):
            turn.strayed = True
        elif isinstance(step, Ran):
            self._ran(turn, step)
        elif isinstance(step, Edited):
            self._edited(turn, posixpath.join(step.folder, step.path))
        else:
            words = without_retold_blocks(without_private(step.text)).strip()[:_READ_CHARS]
            turn.accounts += [words] * (len(turn.cured) - len(turn.accounts))
            turn.remark = "" if step.final else words
            if step.final and len(turn.answers) < _MOST_ANSWERS:
                turn.answers[words] = None

    def _edited(self, turn: _Turn, path: str) -> None:
        name = self._territory.name(path)
        if name is None:
            turn.strayed |= self._territory.is_another_projects(path)
        elif name == self._without_private(name) and len(turn.files) < _MOST_FILES:
            turn.files[name] = None
            self._failures.edited(name)

    def _ran(self, turn: _Turn, ran: Ran) -> None:
        typed = shell.without_contents(without_private(ran.command))[:_READ_CHARS]
        command = shell.parse(typed)
        if (folder := self._folder_of(command, ran.folder)) is None:
            turn.strayed = True
            return
        if not (command.work or ran.failed):
            return
        if not (text := self._storable(typed, _COMMAND_CHARS)):
            return
        failed = ran.failed or (
            command.hides_status and not command.shows_files and reports_an_error(ran.output)
        )
        error = self._error(command, ran.output) if failed else ""
        in_doubt = command.ignores_failure or (
            command.hides_status and self._failures.earliest and may_have_failed(ran.output)
        )
        run = Run(text, command, folder, error, conclusive=ran.ended and not in_doubt)
        if len(turn.commands) < _MOST_COMMANDS and (command.work or error):
            turn.commands[f"Failed: {text}\n{error}".strip() if failed else f"Ran: {text}"] = None
        if failed:
            self._failures.failed(run, turn.asked.start)
        else:
            turn.cured += self._failures.worked(run)[: _MOST_IN_A_CURE - len(turn.cured)]

    def _folder_of(self, command: shell.Command, folder: str) -> str | None:
        """Where it ends up, from the top of the work tree. None if it works in another project."""
        for target in command.folders:
            folder = _joined(folder, target)
            if not self._territory.holds(folder):
                return None
        for part in command.parts:
            for before, word in zip(("", *part.words), part.words, strict=False):
                leads_out = before in _REPOSITORY_OPTIONS or word.startswith(("/", "../", "~/"))
                if leads_out and self._territory.is_another_projects(_joined(folder, word)):
                    return None
        return self._territory.folder_name(folder)

    def _error(self, command: shell.Command, output: str) -> str:
        if any(part.words[0] == "brain" for part in command.parts):
            return ""
        # A key of several lines is recognised only while they are together.
        output, _ = redact(ends_of(without_retold_blocks(without_private(output))))
        lines = error_of(command, output)
        return self._storable("\n".join(lines), _ERROR_CHARS)

    def _without_private(self, text: str) -> str:
        return self._echoes.removed_from(without_private(text)[:_READ_CHARS])

    def _storable(self, text: str, limit: int) -> str:
        return storable(self._without_private(without_retold_blocks(text)), limit)

    def episode(self) -> Episode | None:
        """The open turn, as far as it has come."""
        if not (turn := self._turn):
            return None
        asked = turn.asked
        answer = "" if turn.strayed else "\n".join(dict.fromkeys([*turn.answers, turn.remark]))
        worked = bool(turn.commands or turn.files)
        if not worked and (turn.strayed or (asked.by == "other" and not answer)):
            return None
        request = self._storable(asked.text, _REQUEST_CHARS)
        answer = self._storable(_FENCED.sub(_without_listing, answer), _ANSWER_CHARS)
        text = "\n".join(filter(None, [request, answer and f"Answer: {answer}"]))
        for command in turn.commands:
            if len(text) + len(command) < EPISODE_CHARS:
                text += f"\n{command}"
        if not (text or turn.files):
            return None
        by_user = asked.by != "other"
        return Episode(
            id=f"{self._source}:{_digest(f'{asked.id} {without_private(asked.text)}')}",
            source=self._source,
            at=asked.at,
            author=self._source,
            text=text.strip(),
            files=list(turn.files),
            session=storable(asked.session, 200) or None,
            branch=self._storable(asked.branch, 200) or None,
            cures=self._cures(turn),
            correction=lasting_rule(request, objects=asked.by != "user") if by_user else None,
        )

    def _cures(self, turn: _Turn) -> list[Cure]:
        accounts = [*([] if turn.strayed else turn.accounts), *[""] * len(turn.cured)]
        return [
            Cure(
                command=failure.run.text,
                error=failure.run.error,
                steps=failure.steps[-_MOST_IN_A_CURE:],
                files=failure.files[-_MOST_IN_A_CURE:],
                account=self._storable(_FENCED.sub(_without_listing, said), _ACCOUNT_CHARS) or None,
            )
            for failure, said in zip(turn.cured, accounts, strict=False)
        ]


def private_words(step: Step) -> list[str]:
    """What must stay out of the rest of the session too."""
    if isinstance(step, Edited):
        return []
    return echoes_of(step.command if isinstance(step, Ran) else step.text)


def _joined(folder: str, path: str) -> str:
    if path.startswith(("~/", "$HOME/")) or path == "~":
        return posixpath.normpath(f"{Path.home()}/{path.partition('/')[2]}")
    return (
        folder if "$" in path or path == "-" else posixpath.normpath(posixpath.join(folder, path))
    )


def _without_listing(fenced: re.Match[str]) -> str:
    """An agent that has read a file often shows it."""
    return fenced[0] if fenced[1].count("\n") <= _SNIPPET_LINES else "[code]"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:20]
