"""`brain demo`: two agents, each behind its own `brain mcp`, share a throw-away project."""

import asyncio
import json
import os
import secrets
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, chdir
from pathlib import Path
from typing import Any

import click
import mcp
import mcp_types

from brain.cli import demo_history
from brain.cli.running import load_settings, run, tell
from brain.cli.stack import bring_up
from brain.schemas.errors import BrainError, Unavailable
from brain.schemas.fields import Json
from brain.supervisor.stack import Stack
from brain.workspace.files import Workspace

_NOTES = [
    ("lesson", "Adding an index without CONCURRENTLY locked the orders table for four minutes."),
    ("config", "支付回调必须校验 nonce 和签名，否则会被重放。"),
    ("conclusion", "Token expiry is checked in src/auth/jwt.py."),
    ("conclusion", "src/api/jwt.py only parses the Authorization header."),
    ("config", "We deploy on Mondays."),
]
_QUESTIONS = [
    ("In other words", "which database migration blocked purchases?"),
    ("Across languages", "how do we stop replayed payment webhooks?"),
    ("In Chinese", "回调签名"),
    ("By exact path", "src/auth/jwt.py"),
    ("After the correction", "which day do we release?"),
]


class _Agent:
    def __init__(self, client: mcp.Client) -> None:
        self._client = client

    async def call(self, tool: str, **arguments: Any) -> Json:
        result = await self._client.call_tool(f"brain_{tool}", arguments)
        assert isinstance(result.content[0], mcp_types.TextContent)
        body: Json = json.loads(result.content[0].text)
        if result.is_error:
            raise BrainError.from_json(body)
        return body


@asynccontextmanager
async def _agent(name: str, project: str) -> AsyncIterator[_Agent]:
    server = mcp.StdioServerParameters(
        command=sys.executable,
        args=["-P", "-m", "brain", "mcp"],
        env=os.environ | {"BRAIN_AGENT": name, "BRAIN_PROJECT": project},
    )
    async with mcp.Client(server) as client:
        yield _Agent(client)


@click.command()
@click.argument("folder", default=".", type=click.Path(exists=True, file_okay=False))
@click.option("--ask", metavar="QUESTION", help="What to ask of the repository's history.")
def demo(folder: str, ask: str | None) -> None:
    """Watch two agents share memories, then ask the history of the repository at FOLDER.

    It all happens in a project that is erased afterwards.
    """
    settings, project = load_settings(), f"demo-{secrets.token_hex(4)}"
    stack = Stack(settings)
    was_up = settings.url or stack.supervised() or stack.asleep()
    try:
        if not was_up:
            bring_up(settings)
        run(_play(project))
        with chdir(folder):
            if Workspace(Path.cwd()).in_git:
                run(demo_history.play(settings.model_copy(update={"project": project}), ask))
            else:
                tell("Give it a git repository, and it also shows what the commits can answer.")
    finally:
        if not was_up:
            stack.stop()


async def _play(project: str) -> None:
    stored: list[str] = []
    async with _agent("writer", project) as writer, _agent("reader", project) as reader:
        try:
            await _write(writer, stored)
            await _read(reader)
        finally:
            for memory_id in stored:
                await writer.call("forget", id=memory_id)
    tell("\nThe demo's memories have been erased.")


async def _write(writer: _Agent, stored: list[str]) -> None:
    _styled("One agent, writer, remembers:", bold=True)
    for kind, content in _NOTES:
        stored.append((await writer.call("remember", content=content, type=kind))["id"])
        tell(f"  {content}")
    correction = "We deploy on Thursdays."
    reply = await writer.call("remember", content=correction, type="config", supersedes=stored[-1])
    stored.append(reply["id"])
    tell(f"  {correction} (supersedes the last)")
    deadline = time.monotonic() + 60
    while (await writer.call("memory_stats"))["pendingEmbeddings"]:
        if time.monotonic() > deadline:
            raise Unavailable("The memories were not embedded in a minute. Run `brain status`.")
        await asyncio.sleep(0.05)


async def _read(reader: _Agent) -> None:
    _styled("\nAnother, reader, searches:", bold=True)
    for label, question in _QUESTIONS:
        started = time.perf_counter()
        (hit,) = (await reader.call("search", query=question, limit=1))["results"]
        tell(f"  {label}: {question}")
        _styled(f"    {hit['content']}", fg="green", nl=False)
        _styled(f"  ({hit['author']}, {(time.perf_counter() - started) * 1000:.0f} ms)", dim=True)


def _styled(text: str, **style: Any) -> None:
    click.secho(text, file=sys.stdout, **style)
