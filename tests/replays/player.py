"""Plays back what a real host sent, in the steps that `host_tests/record.py` names."""

import json
import re
import shlex
import uuid
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from tests.harness import BRAIN, eventually
from tests.leases.hosts import Host


@dataclass
class Answers:
    """What brain gave the host during a step."""

    context: str = ""
    denials: list[str | None] = field(default_factory=list)
    """For each edit, why it was denied, or None."""
    results: dict[str, dict] = field(default_factory=dict)
    """By the MCP method, or by the tool's name."""


class Player:
    def __init__(self, brain, host, repository):
        self._brain, self.host, self._repository, self._processes = brain, host, repository, {}
        self._transcript = repository.parent / "transcript.jsonl"
        # New ids, since tests share a stack.
        values = defaultdict(uuid.uuid4, repository=repository, transcript=self._transcript)
        text = (Path(__file__).parent / f"{host}.jsonl").read_text(encoding="utf-8")
        text = re.sub(r"<(id-\d+|repository|transcript)>", lambda it: str(values[it[1]]), text)
        self._entries = [json.loads(line) for line in text.splitlines()]

    def play(self, *steps):
        answers = Answers()
        for step in steps:
            entries = [entry for entry in self._entries if entry["step"] == step]
            assert entries, f"The recording has no step {step!r}."
            for entry in entries:
                self._send(entry, self._process(entry), answers)
        return answers

    def _process(self, entry):
        if entry["host"] not in self._processes:
            session = entry["env"].get("CLAUDE_CODE_SESSION_ID")
            self._processes[entry["host"]] = Host(self._brain, self.host, session, self._repository)
        return self._processes[entry["host"]]

    def _send(self, entry, process, answers):
        if "hook" in entry:
            output = self._run_hook(entry, process)
            answers.context += output.get("additionalContext", "")
            if entry["hook"]["hook_event_name"] == "PreToolUse":
                is_denied = output.get("permissionDecision") == "deny"
                answers.denials.append(output["permissionDecisionReason"] if is_denied else None)
        elif message := entry.get("mcp"):
            process.send(message)
            reply = process.receive()
            assert reply["id"] == message["id"]
            if tool := message["params"].get("name"):
                answers.results[tool] = json.loads(reply["result"]["content"][0]["text"])
            else:
                answers.results[message["method"]] = reply["result"]
        else:
            [server] = psutil.Process(process.process.pid).children()
            server.terminate()
            eventually(lambda: server.status() == psutil.STATUS_ZOMBIE)

    def _run_hook(self, entry, process):
        lines = [f"{json.dumps(line)}\n" for line in entry.get("transcript", [])]
        self._transcript.write_text("".join(lines), encoding="utf-8")
        env = [f"{name}={value}" for name, value in entry["env"].items()]
        command = shlex.join(["env", *env, *BRAIN, "hook", self.host])
        command = command.replace("<pid>", str(process.process.pid))
        done = process.request("hook", command=command, event=entry["hook"])
        assert (done["status"], done["err"]) == (0, "")
        return json.loads(done["out"])["hookSpecificOutput"] if done["out"] else {}
