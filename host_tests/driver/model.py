"""A model's API on loopback, which answers from a script and keeps every request."""

import json
import threading
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    headers: dict
    body: dict


class ForSubagent(dict):
    """A step that only a subagent takes."""


class MockModel:
    """Each request that the agent makes takes the next step of `script`.

    A step is a reply in the API's own form, or a function to run before the next step is taken.
    When the script runs out, the model ends its turn. Subclasses supply the API.
    """

    path = ""

    def __init__(self):
        self.script, self.requests, self.errors = deque(), [], []
        self._taking = threading.Lock()
        self.input_tokens = 1000
        """What the replies say that the conversation has used."""
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def is_chore(self, request):
        """Whether the host asks for itself, for a title or a summary."""
        raise NotImplementedError

    def is_subagent(self, request):
        raise NotImplementedError

    def events(self, request, step):
        """The stream that gives `step`, or a closing remark for None."""
        raise NotImplementedError

    def answer(self, request):
        if self.is_chore(request):
            return self.events(request, None)
        self.requests.append(request)
        if self.is_subagent(request):
            return self.events(request, self._take(for_subagent=True))
        while self.script and callable(self.script[0]):
            try:
                self.script.popleft()()
            except Exception as error:  # noqa: BLE001 It is raised again when the turn ends.
                self.errors.append(error)
        return self.events(request, self._take(for_subagent=False))

    def _take(self, for_subagent):
        """An agent and its subagent may ask side by side."""
        with self._taking:
            steps = (step for step in self.script if isinstance(step, ForSubagent) == for_subagent)
            if step := next(steps, None):
                self.script.remove(step)
            return step

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model, body = self.server.model, self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.partition("?")[0] != model.path:
            self.send_error(404)
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        events = model.answer(Request(headers, json.loads(body)))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def do_GET(self):
        self.send_error(404)

    def log_message(self, *_):
        pass
