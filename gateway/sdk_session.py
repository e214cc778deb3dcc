"""Gives the SDK the messages that `stdio` does not answer itself."""

import asyncio
from collections.abc import Callable

import anyio
import mcp_types as types
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from brain.gateway import server
from brain.gateway.call_meta import codex_session
from brain.gateway.client import Client
from brain.gateway.greeting import REPLAYED
from brain.gateway.replies import INVALID_REQUEST, error_reply
from brain.schemas.catalogue import AnyTool
from brain.schemas.fields import Json


async def run(
    client: Client, messages: asyncio.Queue[Json | None], write: Callable[[str], None]
) -> None:
    """Until `messages` gives None."""

    async def call_tool(context: server.Context, tool: AnyTool, arguments: Json) -> Json:
        return await client.call(tool, arguments, codex_session(context.meta))

    mcp = server.build(call_tool)
    received, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, to_send = anyio.create_memory_object_stream[SessionMessage](float("inf"))

    async def receive_all() -> None:
        async with received:
            while (given := await messages.get()) is not None:
                try:
                    message = types.jsonrpc_message_adapter.validate_python(given, by_name=False)
                except ValidationError:
                    write(
                        error_reply(given.get("id"), INVALID_REQUEST, "The message is malformed.")
                    )
                else:
                    await received.send(SessionMessage(message))

    async def send_all() -> None:
        async with to_send:
            async for sent in to_send:
                if getattr(sent.message, "id", None) != REPLAYED:
                    write(sent.message.model_dump_json(by_alias=True, exclude_unset=True))

    async with asyncio.TaskGroup() as group, incoming, outgoing:
        group.create_task(receive_all())
        group.create_task(send_all())
        await mcp.run(incoming, outgoing, mcp.create_initialization_options())
