"""Older versions of Codex record no items, only the model's calls and what they returned."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import Any

from brain.learning.transcripts.steps import Edited, Ran, text, texts
from brain.schemas.fields import Json

INTERRUPTED = (None, -1, 124, 130, 143)
"""Exit codes."""
_SHELLS = ("shell", "shell_command", "exec_command")
_PLAIN_RESULT = re.compile(
    r"^(?:Exit code:|Process exited with code) (-?\d+)$.*?^Output:$", re.MULTILINE | re.DOTALL
)
_PATCHED = re.compile(r"(?:Success\. Updated the following files:)((?:\n[AMD] .+)+)")


def script(command: Any) -> str:
    """What the agent wrote, without the shell that Codex put around it."""
    if isinstance(command, str):
        return command
    in_shell = len(command) == 3 and command[1] in ("-c", "-lc") and command[0].endswith("sh")
    return text(command[2]) if in_shell else shlex.join(map(text, command))


class Calls:
    """Of one turn."""

    def __init__(self) -> None:
        self._open: dict[str, Ran] = {}

    def steps(self, given: Json, folder: str) -> Iterator[Ran | Edited]:
        if given.get("name") == "apply_patch":
            self._open[given["call_id"]] = Ran("apply_patch", False, "", folder)
        elif given.get("name") in _SHELLS:
            asked = json.loads(given["arguments"])
            command = script(asked.get("command") or asked["cmd"])
            folder = posixpath.join(folder, text(asked.get("workdir")))
            self._open[given["call_id"]] = Ran(command, False, "", folder)
        elif "output" in given and (call := self._open.pop(given["call_id"], None)):
            code, output = _result("\n".join(texts(given["output"])))
            if not call.command.startswith("apply_patch"):
                if code not in INTERRUPTED:
                    yield call._replace(failed=code != 0, output=output)
            elif patched := _PATCHED.search(output):
                yield from (Edited(line[2:], call.folder) for line in patched[1].split("\n")[1:])


def _result(output: str) -> tuple[int | None, str]:
    if output.startswith('{"output"'):
        result = json.loads(output)
        return result["metadata"]["exit_code"], text(result["output"])
    found = _PLAIN_RESULT.search(output, 0, 300)
    return (int(found[1]), output[found.end() :]) if found else (None, output)
