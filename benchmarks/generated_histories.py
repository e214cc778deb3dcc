"""A repository and hosts' transcripts of any size, in the shape of real ones."""

import itertools
import json
import random
import re
import subprocess
import uuid
from datetime import UTC, datetime, timedelta

from benchmarks.measuring import ENGINEERING, texts

LAST_WORD = "zebra"
"""Only the last commit and the last turn have it."""
_START = datetime(2020, 1, 1, tzinfo=UTC)
_COMMANDS = ("pytest {} -q", "git diff {}", "grep -rn retry {}", "ruff check {}", "cat {}")


class Writer:
    """Real sentences, with names whose frequencies fall off as in a real project."""

    def __init__(self, files):
        self.chance, self._sentences = random.Random(1), texts([ENGINEERING], "memories")
        self._words = sorted(set(re.findall("[a-z]{4,}", " ".join(self._sentences))))
        folders = [f"src/{self._word()}/{self._word()}" for _ in range(files // 15 + 1)]
        self.paths = [f"{self.chance.choice(folders)}/{self.name()}.py" for _ in range(files)]
        self._weights = list(itertools.accumulate(1 / (rank + 10) for rank in range(files)))
        self._code = [f"    {self.name()} = {self.name()}(self, {n})" for n in range(5000)]

    def _word(self):
        return self.chance.choice(self._words)

    def name(self):
        return f"{self._word()}_{self._word()}"

    def path(self):
        return self.chance.choices(self.paths, cum_weights=self._weights)[0]

    def prose(self, sentences):
        chosen = self.chance.sample(self._sentences, sentences)
        return " ".join(f"{sentence} See `{self.name()}`." for sentence in chosen)

    def code(self, lines):
        start = self.chance.randrange(len(self._code) - lines)
        return "\n".join(self._code[start : start + lines])


def write_repository(folder, commits):
    """Most commits change a few files. Of 200, two are reverts, two rename and one is wide."""
    subprocess.run(["git", "init", "-q", "-b", "main", folder], check=True)
    writer, subjects = Writer(commits // 10 + 50), []
    command = ["git", "-C", folder, "fast-import", "--quiet"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as git:
        for number in range(1, commits + 1):
            git.stdin.write(_commit(writer, subjects, number, is_last=number == commits))
    subprocess.run(["git", "-C", folder, "reset", "-q", "--hard"], check=True)


def _commit(writer, subjects, number, *, is_last):
    def data(text):
        return b"data %d\n%s\n" % (len(text.encode()), text.encode())

    chance, changes = writer.chance, []
    subjects.append(f"{writer.prose(1)[:60]} in {writer.name()} (#{number})")
    subject = f'Revert "{chance.choice(subjects[-50:-1])}"' if number % 100 == 0 else subjects[-1]
    author = f"dev{chance.randrange(40)} <dev@example.com>"
    body = writer.prose(chance.choice([0, 0, 1, 1, 2, 4])) + f" {LAST_WORD}" * is_last
    count = len(writer.paths) if number == 1 else chance.choice([1, 1, 1, 2, 2, 3, 5, 9])
    paths = {writer.path() for _ in range(150 if number % 200 == 7 else count)}
    for path in writer.paths if number == 1 else sorted(paths):
        changes.append(f"M 100644 inline {path}\n".encode() + data(writer.code(30)))
    if number % 100 == 50:
        at = chance.randrange(len(writer.paths))
        old, writer.paths[at] = writer.paths[at], f"src/moved/{writer.name()}{number}.py"
        changes.append(f"R {old} {writer.paths[at]}\n".encode())
    head = f"commit refs/heads/main\ncommitter {author} {int(_START.timestamp()) + 3600 * number}"
    message = data(f"{subject}\n\n{body}\n\nSigned-off-by: {author}\n")
    return b"".join([f"{head} +0000\n".encode(), message, *changes])


def write_transcripts(claude_home, codex_home, checkout, megabytes):
    """Two thirds are Claude Code's. As in real ones, most bytes are tools' output and copies."""
    writer, written, sessions = Writer(500), 0, itertools.count()
    projects = claude_home / "projects" / re.sub("[^A-Za-z0-9]", "-", str(checkout))
    rollouts = codex_home / "sessions/2020/01/01"
    while written < megabytes * 10**6:
        number = next(sessions)
        session = (_Codex if number % 3 == 2 else _ClaudeCode)(writer, checkout, number)
        path = rollouts / f"rollout-2020-01-01T00-00-00-{session.id}.jsonl"
        path = path if isinstance(session, _Codex) else projects / f"{session.id}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            for _ in range(writer.chance.choice([3, 10, 20, 60])):
                written += file.write(session.turn(writer.prose(writer.chance.randint(1, 3))))
            if written >= megabytes * 10**6:
                file.write(session.turn(f"Why is the {LAST_WORD} here?"))


class _Session:
    def __init__(self, writer, checkout, number):
        self._writer, self._checkout, self._chance = writer, str(checkout), writer.chance
        self.id, self._at, self._lines = self._new_id(), _START + timedelta(hours=number), []

    def _new_id(self):
        return str(uuid.UUID(int=self._chance.getrandbits(128)))

    def _write(self, record):
        self._at += timedelta(seconds=1)
        record["timestamp"] = self._at.isoformat()
        self._lines.append(json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n")

    def turn(self, prompt):
        """In one of five a command fails, a file is edited, and the command works."""
        writer = self._writer
        self._ask(prompt)
        for _ in range(self._chance.randint(0, 12)):
            if self._chance.random() < 0.3:
                self._say(writer.prose(1), final=False)
                self._edit(f"{self._checkout}/{writer.path()}")
            else:
                command = self._chance.choice(_COMMANDS).format(writer.path())
                self._run(command, writer.code(self._chance.choice([2, 10, 40, 200])), 0)
        if self._chance.random() < 0.2:
            command = f"pytest {writer.path()}"
            self._run(command, f"{writer.code(30)}\nKeyError: '{writer.name()}'", 1)
            self._edit(f"{self._checkout}/{writer.path()}")
            self._run(command, "12 passed", 0)
        self._say(writer.prose(self._chance.randint(2, 10)), final=True)
        lines, self._lines = self._lines, []
        return "".join(lines).encode()


class _ClaudeCode(_Session):
    def _message(self, role, content, details=None, **message):
        self._write(
            {"parentUuid": self._new_id(), "isSidechain": False, "type": role}
            | {"message": {"role": role, "content": content, **message}, **(details or {})}
            | {"uuid": self._new_id(), "cwd": self._checkout, "sessionId": self.id}
            | {"version": "2.1.0", "gitBranch": "main"}
        )

    def _ask(self, prompt):
        self._write({"type": "queue-operation", "content": prompt})
        self._message("user", prompt, {"promptSource": "typed"})

    def _say(self, text, *, final):
        reason = "end_turn" if final else "tool_use"
        self._message("assistant", [{"type": "text", "text": text}], stop_reason=reason)

    def _call(self, tool, given, output, details, *, failed=False):
        call = self._new_id()
        self._message("assistant", [{"type": "tool_use", "id": call, "name": tool, "input": given}])
        result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}
        self._message("user", [result], {"toolUseResult": details})

    def _edit(self, path):
        given = {"file_path": path, "old_string": "a", "new_string": self._writer.code(8)}
        self._call("Edit", given, "Updated.", {"originalFile": self._writer.code(200)})

    def _run(self, command, output, status):
        text = f"Exit code {status}\n{output}" if status else output
        details = text if status else {"stdout": output, "stderr": ""}
        self._call("Bash", {"command": command}, text, details, failed=bool(status))


class _Codex(_Session):
    def __init__(self, writer, checkout, number):
        super().__init__(writer, checkout, number)
        meta = {"id": self.id, "cwd": self._checkout, "git": {"branch": "main"}}
        self._write({"type": "session_meta", "payload": meta})

    def _item(self, kind, **item):
        item = {"type": kind, "id": self._new_id(), **item}
        self._write({"type": "response_item", "payload": {"type": "message", "copy": item}})
        event = {"type": "item_completed", "turn_id": self._turn_id, "item": item}
        self._write({"type": "event_msg", "payload": event})

    def _ask(self, prompt):
        self._turn_id = self._new_id()
        context = {"turn_id": self._turn_id, "cwd": self._checkout}
        self._write({"type": "turn_context", "payload": context})
        self._item("UserMessage", content=[{"type": "text", "text": prompt}])

    def _say(self, text, *, final):
        phase = "final_answer" if final else "commentary"
        self._item("AgentMessage", content=[{"type": "Text", "text": text}], phase=phase)

    def _edit(self, path):
        change = {"type": "update", "unified_diff": self._writer.code(15)}
        self._item("FileChange", changes={path: change}, status="completed")

    def _run(self, command, output, status):
        self._item(
            "CommandExecution",
            command=["/bin/bash", "-lc", command],
            cwd=f"file://{self._checkout}",
            status="failed" if status else "completed",
            exit_code=status,
            aggregated_output=output,
        )
