"""Claude Code, and the Messages API that it speaks."""

import json
import secrets
import time

from host_tests.driver.model import ForSubagent, MockModel
from host_tests.driver.process import JsonLines, run_once
from host_tests.driver.terminal import Terminal, first_object, play, text_in
from tests.harness import eventually

_CLOSING = "That is all for this turn."


class MessagesApi(MockModel):
    path = "/v1/messages"

    def use(self, name, /, **given):
        call = f"toolu_{secrets.token_hex(8)}"
        return {"type": "tool_use", "id": call, "name": name, "input": given}

    def tool(self, name, /, **arguments):
        return self.use(f"mcp__brain__brain_{name}", **arguments)

    def shell(self, command):
        return self.use("Bash", command=command)

    def edit(self, file, line):
        """The steps that add a line under the file's first."""
        first = file.read_text().splitlines()[0]
        change = {"old_string": first, "new_string": f"{first}\n{line}"}
        return [
            self.use("Read", file_path=str(file)),
            self.use("Edit", file_path=str(file), **change),
        ]

    def subagent(self, task, *steps):
        start = self.use("Agent", description="Help", prompt=task, run_in_background=False)
        return [start, *map(ForSubagent, steps)]

    def is_chore(self, request):
        return not request.body.get("tools")

    def is_subagent(self, request):
        return "x-claude-code-agent-id" in request.headers

    def call_id(self, step):
        return step["id"]

    def results(self, request):
        contents = [message["content"] for message in request.body["messages"]]
        blocks = [block for content in contents if isinstance(content, list) for block in content]
        return {
            block["tool_use_id"]: _text_of(block.get("content", ""))
            for block in blocks
            if block["type"] == "tool_result"
        }

    def parsed(self, result):
        return first_object(result)

    def since_last_turn(self, request):
        messages = request.body["messages"]
        ends = [
            index + 1
            for index, message in enumerate(messages)
            if message["role"] == "assistant" and _CLOSING in text_in(message)
        ]
        return [
            message
            for message in messages[max(ends, default=0) :]
            if message["role"] != "assistant"
        ]

    def events(self, request, step):
        usage = {"input_tokens": self.input_tokens, "output_tokens": 10}
        message = {"id": f"msg_{secrets.token_hex(8)}", "type": "message", "role": "assistant"}
        message |= {"model": request.body["model"], "content": [], "usage": usage}
        if step:
            block, stop = step | {"input": {}}, "tool_use"
            delta = {"type": "input_json_delta", "partial_json": json.dumps(step["input"])}
        else:
            block, stop = {"type": "text", "text": ""}, "end_turn"
            delta = {"type": "text_delta", "text": _CLOSING}
        return [
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
            {"type": "message_stop"},
        ]


def _text_of(content):
    return content if isinstance(content, str) else text_in([part.get("text") for part in content])


class ClaudeCode:
    """One user's Claude Code. Each terminal is a process with a model of its own."""

    name = "claude-code"

    def __init__(self, user):
        self.user = user
        [self.program] = user.programs.glob("@anthropic-ai/claude-code-linux-*/claude")

    def install(self, *options):
        self.user.brain("install", self.name, *options)

    def open(self, folder, *options, model=None):
        return _Session(self, folder, [*options, "--model", model] if model else options)

    def resume(self, terminal):
        terminal.close()
        return self.open(terminal.folder, "--resume", terminal.id)

    def once(self, folder, prompt, steps=lambda model: [], options=()):
        """`claude -p`. `steps` is given the model."""
        model = self.user.serve(MessagesApi())
        command = [self.program, "-p", prompt, *options]
        return play(model, steps(model), lambda: run_once(command, self.env(model), folder))

    def env(self, model):
        return self.user.env | {
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }


class _Session(Terminal):
    def __init__(self, host, folder, options):
        self.folder, self.model, self.id = folder, host.user.serve(MessagesApi()), None
        command = [host.program, "-p", "--verbose", "--permission-prompt-tool", "stdio"]
        command += ["--input-format", "stream-json", "--output-format", "stream-json"]
        command += ["--permission-mode", "default", *options]
        self._process = host.user.start(JsonLines(command, host.env(self.model), folder))
        eventually(self._has_connected, 60)

    def _has_connected(self):
        request = {"request_id": str(time.monotonic()), "request": {"subtype": "mcp_status"}}
        self._process.send({"type": "control_request", **request})
        while (message := self._process.receive())["type"] != "control_response":
            pass
        servers = message["response"]["response"]["mcpServers"]
        return all(server["status"] != "pending" for server in servers)

    def _run(self, prompt):
        self._process.send({"type": "user", "message": {"role": "user", "content": prompt}})
        return self._until_result()

    def _until_result(self):
        asked = []
        while (message := self._process.receive())["type"] != "result":
            if message["type"] == "control_request":
                asked.append(message["request"]["tool_name"])
                answer = {"behavior": "allow", "updatedInput": message["request"]["input"]}
                response = {"subtype": "success", "request_id": message["request_id"]}
                response["response"] = answer
                self._process.send({"type": "control_response", "response": response})
        assert not message["is_error"], message
        self.id = message["session_id"]
        return asked

    def unprompted(self, end_task):
        """The turn that the host starts by itself when a background task ends."""
        return play(self.model, [], lambda: end_task() or self._until_result())

    def compact(self):
        self._run("/compact")

    def clear(self):
        self._run("/clear")

    def close(self):
        self._process.close()
