"""Turns the tap's log into a recording that holds nothing of this machine or this run."""

import json
import re
from contextlib import contextmanager
from pathlib import Path

_ID = "|".join(
    [
        r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
        r"\b[0-9a-f]{40}\b",  # A commit.
        r"(?<=toolu_)\w+|(?<=# )[0-9a-f]{8}",  # The mock's calls and edits.
        r'\ba[0-9a-f]{16}\b|(?<="id": ")b\w{8}(?=")',  # Claude Code's subagents and tasks.
    ]
)
_REPLACED = {
    "transcript_path": "<transcript>",
    "turn_started_at_unix_ms": 0,
    "duration_ms": 0,
    "description": "<text>",
    "CLAUDE_PID": "<pid>",
}
_READ_IN_TRANSCRIPTS = {
    *("type", "subtype", "isSidechain", "message", "model", "attachment", "identity", "modelId"),
    *("payload", "info", "model_context_window"),
}
_WHOLE_IN_TRANSCRIPTS = ("usage", "last_token_usage")


class Recorder:
    def __init__(self, user, repository):
        self._log, self._read, self._entries = user.tap(), 0, []
        self._log.touch()
        self._folders = {str(repository): "<repository>", str(user.home): "<home>"}
        self._folders[user.env["TMPDIR"]] = "<tmp>"

    @contextmanager
    def step(self, name):
        """Files what the host sends meanwhile under this name."""
        yield
        lines = self._log.read_text().splitlines()[self._read :]
        assert lines, f"The host sent nothing when {name}."
        self._read += len(lines)
        self._entries += [_entry(name, json.loads(line)) for line in lines]

    def save(self, path):
        for key in ("host", "server"):
            numbers = {}
            for entry in self._entries:
                if key in entry:
                    entry[key] = numbers.setdefault(entry[key], len(numbers) + 1)
        text = "".join(f"{json.dumps(_without_particulars(entry))}\n" for entry in self._entries)
        for folder, placeholder in self._folders.items():
            text = text.replace(folder, placeholder)
        ids = {}
        text = re.sub(_ID, lambda found: f"<id-{ids.setdefault(found[0], len(ids) + 1)}>", text)
        scratch = Path(next(reversed(self._folders))).parent.name
        assert scratch not in text, "A path of this run is left in the recording."
        path.write_text(text)


def _entry(step, logged):
    entry = {"step": step, "host": logged["host"], "env": logged["env"]}
    if logged["command"] == "mcp":
        what = {"ended": True} if logged.get("ended") else {"mcp": logged["sent"]}
        return entry | {"server": logged["pid"], **what}
    sent = logged["sent"]
    if sent["hook_event_name"] != "UserPromptSubmit":
        return entry | {"hook": sent}
    lines = _monitored(Path(sent["transcript_path"]), logged["transcript_bytes"])
    return entry | {"hook": sent, "transcript": lines}


def _monitored(transcript, size):
    """The last line of each kind that the context monitor reads, in their order."""
    lines = transcript.read_bytes()[:size].splitlines() if size else []
    marks = (b'"modelId"', b'"compact_boundary"', b'"usage"', b'"last_token_usage"')
    last = {mark: number for number, line in enumerate(lines) for mark in marks if mark in line}
    return [_what_is_read(json.loads(lines[number])) for number in sorted({*last.values()})]


def _what_is_read(value):
    if isinstance(value, str) and " " in value:
        return "<text>"
    if not isinstance(value, dict):
        return value
    whole = {key: value[key] for key in _WHOLE_IN_TRANSCRIPTS if key in value}
    return {k: _what_is_read(v) for k, v in value.items() if k in _READ_IN_TRANSCRIPTS} | whole


def _without_particulars(value):
    if isinstance(value, dict):
        return {key: _REPLACED.get(key, _without_particulars(v)) for key, v in value.items()}
    if isinstance(value, list):
        return [*map(_without_particulars, value)]
    if isinstance(value, str) and value.startswith("<task-notification>"):
        return re.sub(r"(?<=>)[^<]*[^<\s][^<]*", "...", value)
    return value
