"""Answers a host's handshake and tool list before the rest of the gateway is imported.

Some hosts give a server only 1.5 s for both. The SDK, if needed, is shown the same handshake.
"""

import json
from collections.abc import Callable
from queue import Empty, SimpleQueue

from brain import __version__
from brain.gateway.listing import INSTRUCTIONS, NAME, listing
from brain.gateway.replies import reply

REPLAYED = "replayed handshake"
"""The id of a request whose reply the host has had already."""
_REVISIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_SERVER = {
    "capabilities": {"prompts": {}, "resources": {}, "tools": {}},
    "serverInfo": {"name": NAME, "version": __version__},
    "instructions": INSTRUCTIONS,
}
_PATIENCE_S = 0.3


def greet(lines: SimpleQueue[bytes], write: Callable[[str], None]) -> list[bytes]:
    """Returns the lines for the SDK to see first. Anything unusual is left to it."""
    replay: list[bytes] = []
    while True:
        try:
            line = lines.get(timeout=_PATIENCE_S)
            message = json.loads(line)
        except Empty:
            return replay
        except (ValueError, RecursionError):
            return [*replay, line]
        match message:
            case {
                "method": "initialize",
                "id": asked,
                "params": {
                    "protocolVersion": revision,
                    "capabilities": dict(),
                    "clientInfo": {"name": str(), "version": str()},
                },
            } if revision in _REVISIONS and not replay:
                write(reply(asked, {"protocolVersion": revision, **_SERVER}))
                replay.append(json.dumps(message | {"id": REPLAYED}).encode())
            case {"method": "notifications/initialized"}:
                replay.append(line)
            case {"method": "tools/list", "id": asked} if replay:
                write(reply(asked, {"tools": listing()}))
                return replay
            case _:
                return [*replay, line]
