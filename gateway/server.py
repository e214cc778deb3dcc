"""The MCP server: the catalogue as a tool list, and each call's result as one JSON object."""

from collections.abc import Awaitable, Callable
from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp.server import Server, ServerRequestContext

from brain import __version__
from brain.gateway.dialects import PROMPTS
from brain.gateway.listing import INSTRUCTIONS, NAME, listing
from brain.gateway.replies import tool_result
from brain.schemas.catalogue import AnyTool, tool_named
from brain.schemas.continuity import RETROSPECTIVE
from brain.schemas.errors import BrainError
from brain.schemas.fields import Json

Context = ServerRequestContext[Any, Any]
CallTool = Callable[[Context, AnyTool, Json], Awaitable[Json]]


def build(call_tool: CallTool) -> Server[Any]:
    async def on_list_tools(_: Context, __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[*map(types.Tool.model_validate, listing())])

    async def on_call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        outcome: Json | BrainError
        try:
            outcome = await call_tool(context, tool_named(params.name), params.arguments or {})
        except BrainError as error:
            outcome = error
        return types.CallToolResult.model_validate(tool_result(outcome))

    async def on_list_prompts(_: Context, __: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[*map(types.Prompt.model_validate, PROMPTS)])

    async def on_get_prompt(
        context: Context, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        if params.name != RETROSPECTIVE.name:
            raise MCPError(types.INVALID_PARAMS, f"The only prompt is {RETROSPECTIVE.name}.")
        try:
            text = (await call_tool(context, RETROSPECTIVE, {}))["text"]
        except BrainError as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from error
        content = types.TextContent(type="text", text=text)
        return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])

    async def on_list_resources(_: Context, __: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=[])

    server: Server[Any] = Server(
        NAME,
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=on_list_tools,
        on_call_tool=on_call_tool,
        on_list_prompts=on_list_prompts,
        on_get_prompt=on_get_prompt,
        on_list_resources=on_list_resources,
    )
    server.middleware.clear()  # Its tracing spans cost time on every call and go nowhere.
    return server
