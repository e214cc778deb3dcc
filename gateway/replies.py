"""MCP's replies as plain JSON, for the answers that do not go through the SDK."""

import json

from brain.schemas.errors import BrainError
from brain.schemas.fields import Json, compact

PARSE_ERROR, INVALID_REQUEST = -32700, -32600


def reply(asked: object, result: Json) -> str:
    return json.dumps({"jsonrpc": "2.0", "id": asked, "result": result})


def error_reply(asked: object, code: int, message: str) -> str:
    return json.dumps({"jsonrpc": "2.0", "id": asked, "error": {"code": code, "message": message}})


def tool_result(outcome: Json | BrainError) -> Json:
    body = outcome.to_json() if isinstance(outcome, BrainError) else outcome
    return {"content": [{"type": "text", "text": compact(body)}], "isError": body is not outcome}
