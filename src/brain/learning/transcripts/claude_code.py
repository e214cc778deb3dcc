"""Claude Code's transcripts: `projects/FOLDER/SESSION.jsonl`, with its subagents' beneath."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from brain.core.prompts import users_words
from brain.learning.transcripts.steps import (
    Asked,
    Edited,
    Opening,
    Position,
    Ran,
    Said,
    Step,
    home_folder,
    moment,
    text,
    texts,
)
from brain.schemas.episodes import Source
from brain.schemas.fields import Json

_EDITING_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_NOT_A_PROMPT = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly")
_HOSTS_WORDS = (
    *("[Request interrupted", "Caveat: The messages below", "Stop hook feedback:"),
    *("This session is being continued from a previous", "<user-prompt-submit-hook>"),
)
_WARM_UP = "Warmup"
"""What some versions ask of each subagent when a session starts."""
_SLASH_COMMAND = re.compile(r"\s*<command-(?:name|message)>")
_SLASH_PARTS = re.compile(r"<command-(?:name|args)>(.*?)(?:</command-|$)", re.DOTALL)
_REMINDER = re.compile(r"<system-reminder>.*?(?:</system-reminder>|$)", re.DOTALL)
_REFUSAL = "The user doesn't want to proceed with this tool use."
_REASON = re.compile(
    r"(?:the user said|reason for the rejection):\s*(.+?)(?:\n\nNote: |$)", re.DOTALL
)
_NOT_RUN = re.compile(
    r"<tool_use_error>|The user |Permission |Claude requested|This command requires|PreToolUse"
)
_CUT_SHORT = re.compile(
    r"(?:Exit code \d+\s+)?(?:\[Request interrupted|Command timed out|Interrupted)"
    r"|Exit code 1(?:30|43)\b"
)
_BACKGROUND = ("Command running in background", "Command did not complete")
_MOST_OPEN_CALLS = 200


class ClaudeCode:
    source: Source = "claude-code"
    bookkeeping = re.compile(
        rb'\{"type": ?"(?:api-request|queue-operation|last-prompt|call-started|file-history|progr)'
        rb'|\{[^{]*"attachment": ?\{"type": ?"(?!queued_command)'
    )

    def __init__(self, path: Path, opening: Opening) -> None:
        self._session, self._folder, self._in_subagent = path.stem, opening.folder, opening.parent
        self._calls: dict[str, Ran | Edited] = {}
        """What each call that awaits its result will have been, if it works."""

    @staticmethod
    def folders(environment: Mapping[str, str]) -> list[Path]:
        return [home_folder(environment, "CLAUDE_CONFIG_DIR", ".claude") / "projects"]

    @staticmethod
    def name(path: str) -> str:
        return path.rpartition("/projects/")[2].removesuffix(".jsonl")

    @staticmethod
    def may_be_of(path: Path, top: str) -> bool:
        def dashed(name: str) -> str:
            return re.sub("[^A-Za-z0-9]", "-", name)

        return dashed(ClaudeCode.name(str(path))).startswith(dashed(f"{top}/")[:200])

    @staticmethod
    def opening(path: Path, record: Json) -> Opening | None:
        session, beneath, _ = ClaudeCode.name(str(path)).partition("/subagents/")
        parent = session if beneath else ""
        if worktree := record.get("worktreeSession"):
            folder, origin = text(worktree["worktreePath"]), text(worktree["originalCwd"])
            return Opening(folder, worktree_of=origin, parent=parent)
        return Opening(text(record["cwd"]), parent=parent) if record.get("cwd") else None

    def steps(self, record: Json, position: Position) -> Iterator[Step]:
        kind = record.get("type")
        if kind not in ("user", "assistant", "attachment"):
            return
        self._folder = text(record.get("cwd")) or self._folder
        if kind == "attachment":
            yield from self._typed_meanwhile(record, position)
            return
        content = record["message"]["content"]
        blocks = content if isinstance(content, list) else []
        if kind == "assistant":
            yield from self._assistant(record, content)
        elif results := [block for block in blocks if block.get("type") == "tool_result"]:
            for result in results:
                yield from self._result(record, result, position)
        elif _is_prompt(record):
            yield from self._prompt(record, content, position)

    def _typed_meanwhile(self, record: Json, position: Position) -> Iterator[Step]:
        given = record["attachment"]
        is_queued = (given.get("type"), given.get("commandMode")) == ("queued_command", "prompt")
        if is_queued and _is_prompt(given):
            yield from self._prompt(record, given["prompt"], position)

    def _prompt(self, record: Json, content: Any, position: Position) -> Iterator[Step]:
        words = _REMINDER.sub("", "\n".join(filter(None, map(users_words, texts(content))))).strip()
        if _SLASH_COMMAND.match(words):
            command = " ".join(_SLASH_PARTS.findall(words))
            yield self._asked(record, command, "other", position)
        elif words and not words.startswith(_HOSTS_WORDS):
            if not (self._in_subagent or record.get("isSidechain")):
                yield self._asked(record, words, "user", position)
            elif words != _WARM_UP:
                yield self._asked(record, words, "other", position)

    def _asked(
        self,
        record: Json,
        words: str,
        by: Literal["user", "refusing user", "other"],
        position: Position,
    ) -> Asked:
        session = text(record.get("sessionId")) or self._session
        line_id = text(record.get("uuid")) or f"{session} {position.line}"
        at, branch = moment(record["timestamp"]), text(record.get("gitBranch"))
        return Asked(line_id, at, words, by, session, branch, self._folder, position)

    def _assistant(self, record: Json, content: Any) -> Iterator[Step]:
        message = record["message"]
        if record.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
            return
        if words := "\n".join(texts(content)).strip():
            yield Said(words, message.get("stop_reason") == "end_turn", self._folder)
        for block in content if isinstance(content, list) else ():
            is_call = block.get("type") == "tool_use"
            if is_call and (call := self._call(block["name"], block["input"])):
                self._calls[text(block["id"])] = call
                if len(self._calls) > _MOST_OPEN_CALLS:
                    del self._calls[next(iter(self._calls))]

    def _call(self, tool: str, given: Json) -> Ran | Edited | None:
        if tool in _EDITING_TOOLS:
            return Edited(text(given.get("file_path") or given["notebook_path"]), self._folder)
        if tool != "Bash":
            return None
        return Ran(text(given.get("command")), False, "", self._folder)

    def _result(self, record: Json, result: Json, position: Position) -> Iterator[Step]:
        call, failed = self._calls.pop(result["tool_use_id"], None), bool(result.get("is_error"))
        if not (call or failed):
            return
        output = _REMINDER.sub("", "\n".join(texts(result.get("content"))))
        details = found if isinstance(found := record.get("toolUseResult"), dict) else {}
        if failed and (reason := _reason_for_refusing(record, output)):
            yield self._asked(record, reason, "refusing user", position)
        elif isinstance(call, Edited) and not failed:
            yield call
        elif isinstance(call, Ran) and not record.get("toolDenialKind"):
            stopped = failed and (_NOT_RUN.match(output) or _CUT_SHORT.match(output))
            if not (stopped or details.get("interrupted")):
                in_background = details.get("backgroundTaskId") or output.startswith(_BACKGROUND)
                yield call._replace(failed=failed, output=output, ended=not in_background)


def _is_prompt(record: Json) -> bool:
    """Older versions have neither `promptSource` nor `origin`, and only the text tells."""
    origin = record.get("origin") or {}
    return not (
        any(map(record.get, _NOT_A_PROMPT))
        or record.get("promptSource") == "system"
        or origin.get("kind", "human") != "human"
    )


def _reason_for_refusing(record: Json, output: str) -> str:
    if output.startswith(_REFUSAL):
        return found[1].strip() if (found := _REASON.search(output)) else ""
    source = (record.get("permissionDecision") or {}).get("source")
    return output.strip() if record.get("holdsPersonsWords") and source == "user_reject" else ""
