"""Codex, and the Responses API that it speaks."""

import json
import secrets
from functools import cached_property
from itertools import count

from host_tests.driver.model import ForSubagent, MockModel
from host_tests.driver.process import JsonLines, run_once
from host_tests.driver.terminal import Terminal, first_object, play, text_in

_CLOSING = "That is all for this turn."
_CONFIG = """\
model_provider = "mock"

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"

# Or else the sandbox makes a /tmp/.git for the length of each command.
[sandbox_workspace_write]
exclude_slash_tmp = true
"""


class ResponsesApi(MockModel):
    path = "/v1/responses"

    def run(self, code):
        """The model calls tools from JavaScript."""
        call = f"call_{secrets.token_hex(8)}"
        return {"type": "custom_tool_call", "call_id": call, "name": "exec", "input": code}

    def use(self, name, given):
        return self.run(f"text(await tools.{name}({json.dumps(given)}))")

    def tool(self, name, /, **arguments):
        return self.use(f"mcp__brain__brain_{name}", arguments)

    def shell(self, command):
        """Outside the sandbox, where `.git` is read-only. The user is asked first."""
        escalated = {"sandbox_permissions": "require_escalated", "justification": "Run it?"}
        return self.use("exec_command", {"cmd": command, "login": False, **escalated})

    def edit(self, file, line):
        """The steps that add a line under the file's first."""
        return [self.use("apply_patch", _patch(file, file, line))]

    def edit_in_shell(self, file, line):
        """The same through a command, run in the file's folder, which Codex takes for a patch."""
        command = f"apply_patch <<'END'\n{_patch(file, file.name, line)}\nEND"
        return [self.use("exec_command", {"cmd": command, "workdir": str(file.parent)})]

    def subagent(self, task, *steps):
        return [
            self._collaborate("spawn_agent", task_name="aide", message=task, fork_turns="none"),
            *map(ForSubagent, steps),
            self._collaborate("wait_agent"),
        ]

    def _collaborate(self, name, **arguments):
        call = {"type": "function_call", "call_id": f"call_{secrets.token_hex(8)}"}
        return call | {
            "namespace": "collaboration",
            "name": name,
            "arguments": json.dumps(arguments),
        }

    def is_chore(self, request):
        return _metadata(request).get("request_kind", "turn") != "turn"

    def is_subagent(self, request):
        return _metadata(request).get("agent_name", "/root") != "/root"

    def call_id(self, step):
        return step["call_id"]

    def results(self, request):
        outputs = [item for item in request.body["input"] if item["type"].endswith("call_output")]
        return {item["call_id"]: text_in(item["output"]) for item in outputs}

    def parsed(self, result):
        return json.loads(first_object(result)["content"][0]["text"])

    def since_last_turn(self, request):
        items = request.body["input"]
        ends = [
            index + 1
            for index, item in enumerate(items)
            if item.get("role") == "assistant" and _CLOSING in text_in(item)
        ]
        return [
            item for item in items[max(ends, default=0) :] if not item["type"].endswith("_call")
        ]

    def events(self, request, step):
        closing = [{"type": "output_text", "text": _CLOSING}]
        item = step or {"type": "message", "role": "assistant", "content": closing}
        usage = {"input_tokens": self.input_tokens, "output_tokens": 10}
        usage["total_tokens"] = sum(usage.values())
        response = {"id": f"resp_{secrets.token_hex(8)}"}
        return [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response | {"usage": usage}},
        ]


def _patch(file, name, line):
    first = file.read_text().splitlines()[0]
    return f"*** Begin Patch\n*** Update File: {name}\n@@\n {first}\n+{line}\n*** End Patch"


def _metadata(request):
    return json.loads(request.headers.get("x-codex-turn-metadata", "{}"))


class Codex:
    """One user's Codex. Its terminals are threads of one daemon, as they are for a person."""

    name = "codex"

    def __init__(self, user):
        self.user, self.model = user, user.serve(ResponsesApi())
        [self.program] = user.programs.glob("@openai/codex-linux-*/vendor/*/bin/codex")
        self.env = user.env | {"MOCK_KEY": "made-up"}
        self.folder = user.home / ".codex"
        self.folder.mkdir()
        (self.folder / "config.toml").write_text(_CONFIG.format(url=self.model.url))

    @cached_property
    def daemon(self):
        return self.user.start(_AppServer([self.program, "app-server"], self.env, self.user.home))

    def stop_daemon(self):
        self.daemon.close()
        del self.daemon

    def install(self, *options):
        self.user.brain("install", self.name, *options)
        self.trust_hooks()

    def hooks(self):
        return self.daemon.request("hooks/list", cwds=[str(self.user.home)])["data"][0]["hooks"]

    def trust_hooks(self):
        """As the user does in `/hooks`."""
        state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in self.hooks()}
        edit = {"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"}
        self.daemon.request("config/batchWrite", edits=[edit], reloadUserConfig=True)

    def open(self, folder, wait=True, **options):
        """Without `wait`, the first prompt may be typed before brain's server is ready."""
        return _Thread(self, folder, "thread/start", wait, options)

    def resume(self, terminal):
        self.stop_daemon()
        return _Thread(self, terminal.folder, "thread/resume", True, {"threadId": terminal.id})

    def once(self, folder, prompt, steps=lambda model: [], options=()):
        """`codex exec`. `steps` is given the model."""
        command = [self.program, "exec", "-s", "workspace-write", *options, prompt]
        return play(self.model, steps(self.model), lambda: run_once(command, self.env, folder))


class _AppServer(JsonLines):
    def __init__(self, command, env, cwd):
        super().__init__(command, env, cwd)
        self._ids, self.heard, self.asked = count(1), [], []
        self.request("initialize", clientInfo={"name": "host-tests", "version": "1"})
        self.send({"method": "initialized"})

    def request(self, method, /, **params):
        asked = next(self._ids)
        self.send({"id": asked, "method": method, "params": params})
        while "method" in (message := self._next()) or message["id"] != asked:
            pass
        assert "result" in message, message
        return message["result"]

    def until(self, method, thread, wanted=lambda params: True):
        """Takes a notification about the thread, which may have come already."""
        while True:
            for message in self.heard:
                params = message.get("params", {})
                if (message["method"], params.get("threadId")) == (method, thread) and wanted(
                    params
                ):
                    self.heard.remove(message)
                    return params
            self._next()

    def _next(self):
        message = self.receive()
        if "method" in message and "id" in message:
            self.asked.append(text_in(message["params"]))
            is_form = message["method"] == "mcpServer/elicitation/request"
            answer = {"action": "accept", "content": {}} if is_form else {"decision": "accept"}
            self.send({"id": message["id"], "result": answer})
        elif "method" in message:
            self.heard.append(message)
        return message


class _Thread(Terminal):
    def __init__(self, host, folder, method, wait, options):
        self.folder, self.model, self._daemon = folder, host.model, host.daemon
        policy = {"sandbox": "workspace-write", "approvalPolicy": "on-request"}
        self.id = self._daemon.request(method, cwd=str(folder), **policy, **options)["thread"]["id"]
        if wait:
            update = "mcpServer/startupStatus/updated"
            server = self._daemon.until(update, self.id, lambda it: it["status"] != "starting")
            assert server["status"] == "ready", server

    def _run(self, prompt):
        return self._turn("turn/start", input=[{"type": "text", "text": prompt}])

    def _turn(self, method, **params):
        self._daemon.asked.clear()
        self._daemon.request(method, threadId=self.id, **params)
        turn = self._daemon.until("turn/completed", self.id)["turn"]
        assert turn["status"] == "completed", turn
        return list(self._daemon.asked)

    def compact(self):
        self._turn("thread/compact/start")

    def close(self):
        """The daemon and its other threads go on."""
        self._daemon.request("thread/archive", threadId=self.id)
