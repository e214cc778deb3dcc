"""Writes transcripts as the hosts do. `host_tests/test_learning.py` reads the hosts' own."""

import json
import re
import uuid
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

_SECONDS = count()


def _id():
    return str(uuid.uuid4())


def _now():
    at = datetime(2026, 3, 3, tzinfo=UTC) + timedelta(seconds=next(_SECONDS))
    return at.isoformat().replace("+00:00", "Z")


class _Session:
    path: Path

    def write(self, line):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.write(line if isinstance(line, bytes) else json.dumps(line).encode() + b"\n")
        return self

    def fail(self, command, output):
        return self.run(command, output, 1)


class ClaudeSession(_Session):
    host = "claude-code"

    def __init__(self, home, folder, parent=None):
        self.folder, self.id = folder, parent.id if parent else _id()
        project = home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(folder))
        name = f"{self.id}/subagents/agent-{_id()}" if parent else self.id
        self.path, self._in_subagent = project / f"{name}.jsonl", bool(parent)

    def line(self, kind, content, message=None, **more):
        record = {"isSidechain": self._in_subagent, "type": kind}
        record["message"] = {"role": kind, "content": content, **(message or {})}
        record |= {"uuid": _id(), "timestamp": _now(), "cwd": str(self.folder)}
        return self.write(record | {"sessionId": self.id, "gitBranch": "main", **more})

    def ask(self, text):
        self.write({"type": "queue-operation", "operation": "enqueue", "content": text})
        return self.line("user", text, promptSource="typed")

    def answer(self, text):
        return self.line("assistant", [{"type": "text", "text": text}], {"stop_reason": "end_turn"})

    def use(self, tool, given, output, failed=False, **more):
        call = {"type": "tool_use", "id": _id(), "name": tool, "input": given}
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": output}
        return self.line("assistant", [call]).line("user", [result | {"is_error": failed}], **more)

    def run(self, command, output="", code=0):
        output = f"Exit code {code}\n{output}" if code else output
        return self.use("Bash", {"command": command}, output, bool(code))

    def edit(self, path, content=""):
        given = {"file_path": str(self.folder / path), "old_string": content, "new_string": content}
        return self.use("Edit", given, content, toolUseResult={"originalFile": content})

    def refuse(self, command, reason):
        decision = {"permissionDecision": {"source": "user_reject"}, "holdsPersonsWords": True}
        return self.use("Bash", {"command": command}, reason, True, toolDenialKind="x", **decision)


class CodexSession(_Session):
    host = "codex"

    def __init__(self, home, folder, parent=None, commit=None):
        self.folder, self.id, self._parent = folder, _id(), parent
        self.path = home / f".codex/sessions/2026/03/03/rollout-2026-03-03T09-00-00-{self.id}.jsonl"
        meta = {"id": self.id, "session_id": (parent or self).id, "cwd": str(folder)}
        meta |= {"git": {"branch": "main", "commit_hash": commit}}
        self.line("session_meta", meta | ({"thread_source": "subagent"} if parent else {}))

    def line(self, kind, payload):
        return self.write({"timestamp": _now(), "type": kind, "payload": payload})

    def item(self, kind, **fields):
        item = {"type": kind, "id": _id(), **fields}
        return self.line("event_msg", {"type": "item_completed", "item": item})

    def ask(self, text):
        self.line("turn_context", {"turn_id": _id(), "cwd": str(self.folder)})
        self.line("response_item", {"type": "message", "role": "user", "content": text})
        content = [{"type": "text", "text": text}]
        return self if self._parent else self.item("UserMessage", content=content)

    def answer(self, text):
        self.item("AgentMessage", content=[{"type": "Text", "text": text}], phase="final_answer")
        return self.line("event_msg", {"type": "task_complete", "last_agent_message": text})

    def run(self, command, output="", code=0):
        return self.item(
            "CommandExecution",
            command=["/bin/bash", "-lc", command],
            cwd=self.folder.as_uri(),
            status="failed" if code else "completed",
            exit_code=code,
            aggregated_output=output,
        )

    def edit(self, path, content=""):
        changes = {str(self.folder / path): {"type": "update", "unified_diff": content}}
        return self.item("FileChange", changes=changes, status="completed")
