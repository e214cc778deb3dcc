"""What a case does in either host, and what the model was told meanwhile."""

import json
import secrets
import shlex
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar


def text_in(value):
    """Every string in a JSON value, a line each."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(filter(None, map(text_in, value)))
    return value if isinstance(value, str) else ""


@dataclass
class Turn:
    """What reached the model between a prompt and the end of its answer."""

    opening: str
    """The whole first request: instructions, tools and the conversation so far."""
    told: str
    """What the turn added to the conversation: the prompt, hooks' context and tools' results."""
    results: list[str]
    """Of each tool call, in order."""
    told_subagent: str
    asked: list[str]
    """What the user was asked to permit. The answer is always yes."""


def play(model, steps, run):
    """Has the model take `steps` while `run` drives the host. `run` returns what was asked."""
    before = len(model.requests)
    model.script.extend(steps)
    asked = run()
    if model.errors:
        raise model.errors.pop()
    assert not model.script, f"The turn ended before these steps: {model.script}"
    requests = model.requests[before:]
    own = [request for request in requests if not model.is_subagent(request)]
    assert own, "The host asked the model nothing."
    results = {key: text for request in requests for key, text in model.results(request).items()}
    calls = [model.call_id(step) for step in steps if isinstance(step, dict)]
    return Turn(
        opening=text_in(own[0].body),
        told=text_in(model.since_last_turn(own[-1])),
        results=[results[call] for call in calls if call],
        told_subagent=text_in([r.body for r in requests if model.is_subagent(r)][-1:]),
        asked=asked or [],
    )


class Terminal:
    """One conversation. A subclass has `model`, `folder`, `_run(prompt)` and `close()`."""

    outcomes: ClassVar = defaultdict(set)
    """For each terminal, whether its edits and commits were "allowed", "refused" or both."""

    def say(self, prompt="Go on.", *steps):
        """Steps are made by `self.model`. A function among them runs at that point of the turn."""
        return play(self.model, steps, lambda: self._run(prompt))

    def call(self, tool, /, **arguments):
        """The result of one of brain's tools."""
        result = self.say("Go on.", self.model.tool(tool, **arguments)).results[0]
        return self.model.parsed(result)

    def lease(self, path, **arguments):
        """Returns the holder's name."""
        acquire = self.model.tool("lock_acquire", filePath=str(path), **arguments)
        turn = self.say("Go on.", acquire, self.model.tool("lock_status", filePath=str(path)))
        granted, status = map(self.model.parsed, turn.results)
        assert granted["success"], granted
        return status["details"]["lockedBy"]

    def shell(self, command):
        return self.say("Go on.", self.model.shell(command)).results[0]

    def edits(self, path, by=None):
        """Has the model edit a file, which must change. Returns what the model was told.

        `by` makes the steps, if they are not those of the model's `edit`.
        """
        changed, turn = self._edit(path, by)
        assert changed, f"{path} was not edited: {turn.results[-1]}"
        return turn.told

    def is_denied(self, path, holder, by=None):
        """The same, but `holder`'s lease must stop the edit, and the model must be told so."""
        changed, turn = self._edit(path, by)
        assert not changed, f"{path} was edited under the lease of {holder}."
        denial = turn.results[-1]
        assert "is leased by" in denial and holder in denial, denial
        return denial

    def _edit(self, path, by):
        file, line = Path(self.folder, path), f"# {secrets.token_hex(4)}"
        before = file.read_text()
        turn = self.say("Go on.", *(by or self.model.edit)(file, line))
        assert file.read_text() == before or line in file.read_text()
        return self._note(file.read_text() != before), turn

    def commits(self, path):
        """Has the model change and commit a file in its shell. Returns the output."""
        committed, output = self._commit(path)
        assert committed, output
        return output

    def cannot_commit(self, path, holder):
        committed, output = self._commit(path)
        assert not committed, f"{path} was committed under the lease of {holder}."
        assert "is leased by" in output and holder in output, output

    def _commit(self, path):
        file, subject = Path(self.folder, path), secrets.token_hex(4)
        change = f"echo '# {subject}' >> {file.name} && git commit -m {subject} {file.name}"
        output = self.shell(f"(cd {shlex.quote(str(file.parent))} && {change})")
        last = subprocess.check_output(["git", "log", "-1", "--format=%s"], cwd=file.parent)
        return self._note(subject.encode() in last), output

    def _note(self, allowed):
        self.outcomes[self].add("allowed" if allowed else "refused")
        return allowed


def first_object(text):
    """Hosts put words of their own around a tool's JSON."""
    assert "{" in text, text
    return json.JSONDecoder().raw_decode(text, text.index("{"))[0]
