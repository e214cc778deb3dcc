"""Answers a host's opening requests before the rest of the gateway is imported.

Some hosts give a server only 1.5 s for them, and Codex starts its first turn without the tools of
a server that is late. The SDK, if it is needed later, is shown the same opening.
"""

import json
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any

from brain.gateway.dialects import Dialect, opening
from brain.gateway.replies import reply
from brain.schemas.fields import Json

REPLAYED = "replayed handshake"
"""The id of a request whose reply the host has had already."""
_PATIENCE_S = 0.3


def greet(lines: SimpleQueue[bytes], write: Callable[[str], None]) -> list[bytes]:
    """Answers up to the tool list. Returns the lines that the session has still to see."""
    replay: list[bytes] = []
    dialect: Dialect | None = None
    while True:
        try:
            line = lines.get(timeout=_PATIENCE_S)
            message: Any = json.loads(line)
        except Empty:
            return replay
        except (ValueError, RecursionError):
            return [*replay, line]
        match message:
            case {"method": "notifications/initialized"}:
                replay.append(line)
            case {"id": asked} if not dialect and (opened := opening(message)):
                dialect, result = opened
                write(reply(asked, result))
                replay.append(json.dumps(replayed(message)).encode())
            case {"id": asked} if dialect and (listed := dialect.listed(message)):
                write(reply(asked, listed))
                if message["method"] == "tools/list":
                    return replay
            case _:
                return [*replay, line]


def replayed(message: Json) -> Json:
    return message | {"id": REPLAYED}
