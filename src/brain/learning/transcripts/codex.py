"""Codex's transcripts: `sessions/YYYY/MM/DD/rollout-TIME-THREAD.jsonl`, all projects together."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

from brain.core.prompts import users_words
from brain.learning.transcripts.codex_calls import INTERRUPTED, Calls, script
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

_THREAD = re.compile(r"rollout-\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-")
_AFTER_EDITORS_CONTEXT = "## My request for Codex:"


class Codex:
    source: Source = "codex"
    bookkeeping = re.compile(
        rb'\{[^{]*"type": ?"(?:world_state|token_usage_record|compacted'
        rb'|response_item", ?"payload": ?\{"type": ?"(?:message|reasoning)'
        rb'|event_msg", ?"payload": ?\{"type": ?"token_count)"'
    )

    def __init__(self, path: Path, opening: Opening) -> None:
        self._opening, self._folder = opening, opening.folder
        self._name = self.name(str(path))
        self._session = opening.parent or self._name
        self._turn_id = ""
        self._in_turn = False
        self._has_items = False
        """Not yet in the outline of its parent's turns, with which a subagent's file may start."""
        self._calls: Calls | None = None
        """Only in a turn that has no items."""
        self._context: Position | None = None
        """The line that gave the turn's folder."""

    @staticmethod
    def folders(environment: Mapping[str, str]) -> list[Path]:
        home = home_folder(environment, "CODEX_HOME", ".codex")
        return [home / "sessions", home / "archived_sessions"]

    @staticmethod
    def name(path: str) -> str:
        return _THREAD.sub("", path.rpartition("/")[2].removesuffix(".jsonl"))

    @staticmethod
    def may_be_of(path: Path, top: str) -> bool:
        return True

    @staticmethod
    def opening(path: Path, record: Json) -> Opening | None:
        if record.get("type") not in ("session_meta", "turn_context"):
            return None
        given = record["payload"]
        git, source = given.get("git") or {}, given.get("source")
        by_agent = given.get("thread_source") == "subagent" or (
            isinstance(source, dict) and "subagent" in source
        )
        root = text(given.get("session_id") or given.get("parent_thread_id") or given.get("id"))
        return Opening(
            text(given["cwd"]),
            commit=text(git.get("commit_hash")),
            branch=text(git.get("branch")),
            parent=root if by_agent else "",
        )

    def steps(self, record: Json, position: Position) -> Iterator[Step]:
        match record.get("type"):
            case "turn_context":
                yield from self._turn_context(record, position)
            case "event_msg":
                yield from self._event(record, record["payload"], position)
            case "response_item" if self._calls:
                yield from self._calls.steps(record["payload"], self._folder)

    def _event(self, record: Json, event: Json, position: Position) -> Iterator[Step]:
        match event["type"]:
            case "item_completed":
                yield from self._item(record, event["item"], position)
            case "task_complete" if self._has_items and event.get("last_agent_message"):
                yield Said(text(event["last_agent_message"]), True, self._folder)
            case "agent_message":
                yield Said(text(event["message"]), False, self._folder)
            case "user_message":
                self._calls = Calls()
                yield from self._prompt(record, "", [text(event["message"])], position)

    def _prompt(
        self, record: Json, prompt_id: str, parts: list[str], position: Position
    ) -> Iterator[Step]:
        words = "\n".join(filter(None, map(users_words, parts)))
        if words := words.rpartition(_AFTER_EDITORS_CONTEXT)[2].strip():
            yield self._asked(record, prompt_id or text(record["timestamp"]), words, position)

    def _turn_context(self, record: Json, position: Position) -> Iterator[Step]:
        given = record["payload"]
        self._folder, self._context = text(given.get("cwd")) or self._folder, position
        before, self._turn_id = self._turn_id, text(given.get("turn_id"))
        if self._opening.parent and self._turn_id != before:  # A subagent's task is encrypted.
            yield self._asked(record, self._turn_id, "", position)

    def _item(self, record: Json, item: Json, position: Position) -> Iterator[Step]:
        self._calls, self._has_items = None, True
        if self._opening.parent and not self._in_turn and item["type"] != "UserMessage":
            yield self._asked(record, f"{self._name} {position.line}", "", position)
        match item["type"]:
            case "UserMessage":
                prompt_id = f"{text(record['payload'].get('turn_id'))} {text(item.get('id'))}"
                yield from self._prompt(record, prompt_id.strip(), texts(item["content"]), position)
            case "AgentMessage":
                words = "\n".join(texts(item["content"]))
                yield Said(words, item.get("phase") == "final_answer", self._folder)
            case "CommandExecution" if item.get("status") != "declined":
                failed = item.get("status") == "failed" or bool(item.get("exit_code"))
                if not (failed and item.get("exit_code") in INTERRUPTED):
                    folder = _path(text(item.get("cwd"))) or self._folder
                    output = text(item.get("aggregated_output"))
                    yield Ran(script(item["command"]), failed, output, folder)
            case "FileChange" if item.get("status") not in ("failed", "declined"):
                for path, change in item["changes"].items():
                    yield Edited(text(change.get("move_path")) or path, self._folder)

    def _asked(self, record: Json, turn_id: str, words: str, position: Position) -> Asked:
        self._in_turn = True
        return Asked(
            id=turn_id,
            at=moment(record["timestamp"]),
            text=words,
            by="other" if self._opening.parent else "user",
            session=self._session,
            branch=self._opening.branch,
            folder=self._folder,
            start=self._context or position,
        )


def _path(address: str) -> str:
    return unquote(address.removeprefix("file://")) if address.startswith("file://") else address
