"""How full a host's context window is, from the end of its transcript."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from brain.hooks.windows import LARGE_WINDOW
from brain.settings.sources import CONTEXT_WINDOW

_TAILS_BYTES = (500_000, 20_000_000)
"""The second is read only if large lines, such as images, fill the first."""
_CLAUDE_PARTS = ("input", "cache_read_input", "cache_creation_input", "output")
_SMALL_WINDOW = re.compile(r"claude-(?:3|[a-z]+-4(?:-[0-6])?(?!-?\d\b)\b)")
"""Up to 4.6, a Claude model has the larger window only where the host adds `[1m]` to its name."""


class _Usage(NamedTuple):
    tokens: float
    model: str = ""
    window: int | None = None


def context_share(transcript: Path, settings: Mapping[str, Any], told: int | None = None) -> float:
    """`told` is the window that the host has given an earlier hook."""
    if not transcript.is_file():
        return 0
    usage = _last_usage(transcript)
    window = usage.window or settings.get("context_window")
    if not window:
        window = told or _likely_window(usage.model, transcript)
        if usage.tokens > window:
            window = max(window, LARGE_WINDOW)
    return usage.tokens / int(window)


def _likely_window(model: str, transcript: Path) -> int:
    """In doubt the larger, so that nobody is warned for nothing."""
    if not model:
        return CONTEXT_WINDOW
    if not _SMALL_WINDOW.search(model):
        return LARGE_WINDOW
    names = re.findall(rb'"modelId": ?"([^"]*)"', _tail(transcript, _TAILS_BYTES[-1]))
    return LARGE_WINDOW if names and names[-1].endswith(b"[1m]") else CONTEXT_WINDOW


def _last_usage(transcript: Path) -> _Usage:
    """What the host last recorded, or else an estimate from the transcript's size."""
    for size in _TAILS_BYTES:
        for line in reversed(_tail(transcript, size).splitlines()):
            if b'"compact_boundary"' in line:
                return _Usage(0)
            if b"usage" in line and (usage := _recorded(line)) and usage.tokens:
                return usage
    return _Usage(transcript.stat().st_size / 4)


def _tail(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, 2) - size))
        return file.read()


def _recorded(line: bytes) -> _Usage | None:
    try:
        entry = json.loads(line)
        if "message" in entry:  # Claude Code
            message = entry["message"]
            tokens = sum(message["usage"].get(f"{part}_tokens") or 0 for part in _CLAUDE_PARTS)
            return None if entry.get("isSidechain") else _Usage(tokens, message.get("model") or "")
        info = entry["payload"]["info"]  # Codex
        window = info.get("model_context_window")
        return _Usage(float(info["last_token_usage"]["total_tokens"]), window=window)
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
