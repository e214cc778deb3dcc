"""Takes out of a call what must not be stored, before it reaches Redis, Postgres or a log."""

import asyncio
import re
from collections.abc import Callable
from typing import Any

from brain.core.quoting import without_our_blocks
from brain.core.redaction import redact
from brain.schemas.catalogue import AnyTool
from brain.schemas.fields import Request

_NAMES_A_SECRET = re.compile(r"^[\w -]*(pass|secret|token|key|密)[\w -]*$", re.IGNORECASE)
_LONG_CHARS = 4000


async def scrub_without_stalling(
    tool: AnyTool, request: Request
) -> tuple[Request | None, list[str]]:
    """`scrub`, on a thread if the request is long, so that other callers are served meanwhile."""
    if len(request.model_dump_json(exclude_unset=True)) < _LONG_CHARS:
        return scrub(tool, request)
    return await asyncio.to_thread(scrub, tool, request)


def scrub(tool: AnyTool, request: Request) -> tuple[Request | None, list[str]]:
    """The request without credentials or brain's own injected blocks, and what to tell its caller.

    It is None if a text that was to be stored held nothing but such a block.
    """
    kinds: list[str] = []
    emptied = False

    def change(text: str) -> str:
        nonlocal emptied
        if tool.durable and (rest := without_our_blocks(text)) != text:
            text, emptied = rest.strip(), emptied or not rest.strip()
        text, found = redact(text)
        kinds.extend(found)
        return text

    given = request.model_dump(mode="json", exclude_unset=True)
    cleaned = _rewritten(given, change, top=True)
    if emptied:
        return None, []
    notice = f"Credentials were redacted and not stored: {', '.join(sorted(set(kinds)))}."
    return request if cleaned == given else tool.parse(cleaned), [notice] * bool(kinds)


def _rewritten(
    value: Any, change: Callable[[str], str], key: str = "", *, top: bool = False
) -> Any:
    match value:
        case str() if _NAMES_A_SECRET.search(key[:80]):  # As in a free-form {"password": "..."}.
            return change(f"{key}: {value}").removeprefix(f"{key}: ")
        case str():
            return change(value)
        case list():
            return [_rewritten(item, change, key) for item in value]
        case dict():
            return {change(k): _rewritten(item, change, k * (not top)) for k, item in value.items()}
    return value
