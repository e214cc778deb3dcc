"""What hosts say about themselves in a request's `_meta`. It needs no SDK."""

from typing import Any


def codex_session(meta: Any) -> str | None:
    """Codex's id for the terminal that makes a call. The terminal's subagents give the same."""
    match meta:
        case {"x-codex-turn-metadata": {"session_id": str(session)}}:
            return printable(session) or None
    return None


def host_name(params: Any) -> str | None:
    """A host names itself in the handshake or, in later revisions, with every request."""
    match params:
        case {"clientInfo": {"name": str(name)}} | {
            "_meta": {"io.modelcontextprotocol/clientInfo": {"name": str(name)}}
        }:
            return name
    return None


def printable(text: str) -> str:
    """As much of a host's text as may be a name."""
    return "".join(filter(str.isprintable, text)).strip()[:200]
