"""A host's process, spoken to in lines of JSON."""

import json
import queue
import subprocess
import threading

PATIENCE_S = 90


class JsonLines:
    """Its standard error is the test's own, so pytest shows it with a failure."""

    def __init__(self, command, env, cwd):
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env, cwd=cwd
        )
        self._lines = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with self._process.stdout as lines:
            for line in lines:
                self._lines.put(line)
        self._lines.put(None)

    def send(self, message):
        self._process.stdin.write(json.dumps(message).encode() + b"\n")
        self._process.stdin.flush()

    def receive(self):
        try:
            line = self._lines.get(timeout=PATIENCE_S)
        except queue.Empty:
            raise TimeoutError(f"The host has been silent for {PATIENCE_S} s.") from None
        if line is None:
            raise ConnectionError(f"The host has ended with status {self._process.wait()}.")
        return json.loads(line)

    def close(self):
        """Closing its input lets the host run its last hooks."""
        self._process.stdin.close()
        try:
            self._process.wait(20)
        finally:
            self.kill()

    def kill(self):
        self._process.kill()
        self._process.wait()
        self._process.stdin.close()


def run_once(command, env, cwd):
    subprocess.run(
        command, stdin=subprocess.DEVNULL, env=env, cwd=cwd, timeout=PATIENCE_S, check=True
    )
