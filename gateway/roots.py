"""Finds the workspace of a `brain mcp` that its host has started in a home or root folder."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from brain.gateway.client import Client
from brain.gateway.misplacement import is_misplaced
from brain.schemas.fields import Json
from brain.workspace.files import Workspace

_ID = "roots"
_PATIENCE_S = 2


class Roots:
    """Asks a host that has offered its roots in the handshake. The later dialect cannot ask."""

    def __init__(self, client: Client, write: Callable[[str], None]) -> None:
        self._client, self._write = client, write
        self._offered = False
        self._settled = asyncio.Event()
        self._settled.set()

    def receive(self, message: Json) -> bool:
        """Returns whether the message is the answer, which is for nobody else."""
        match message:
            case {"method": "initialize", "params": {"capabilities": {"roots": dict()}}}:
                self._offered = True
            case {"method": "notifications/initialized" | "notifications/roots/list_changed"}:
                # Once it has a project it keeps it, with the leases and tasks that it has there.
                if self._offered and is_misplaced(self._client.workspace):
                    self._settled.clear()
                    self._write(json.dumps({"jsonrpc": "2.0", "id": _ID, "method": "roots/list"}))
                    asyncio.get_running_loop().call_later(_PATIENCE_S, self._settled.set)
            case {"id": asked} if asked == _ID and "method" not in message:
                if folder := _first_folder(message.get("result")):
                    self._client.move_to(Workspace(folder))
                self._settled.set()
                return True
        return False

    async def settled(self) -> None:
        """Holds a call back until the host has answered, or has had time to."""
        await self._settled.wait()


def _first_folder(result: Any) -> Path | None:
    roots = result.get("roots") if isinstance(result, dict) else None
    for root in roots if isinstance(roots, list) else ():
        with suppress(OSError, ValueError):
            match root:
                case {"uri": str(uri)}:  # Some hosts give a bare path.
                    path = Path(unquote(urlsplit(uri).path) if uri.startswith("file:") else uri)
                    if path.is_absolute() and path.is_dir():
                        return path
    return None
