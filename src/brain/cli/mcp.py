"""`brain mcp`."""

import asyncio
import os
import signal
from contextlib import suppress
from pathlib import Path

import click

from brain.cli.running import load_settings, run
from brain.gateway.greeting import greet
from brain.gateway.wire import Wire
from brain.settings.model import Settings
from brain.settings.sources import workspace_folder
from brain.settings.starting import StartingSign


@click.command()
@click.option("--workspace", metavar="FOLDER", help="Work for this folder, not the current one.")
def mcp(workspace: str | None = None) -> None:
    """Serve MCP on standard input and output, starting the local stack if it is down."""
    wire, settings, host = Wire(), load_settings(), os.getppid()
    folder = workspace_folder(workspace) or workspace_folder(settings.workspace) or Path.cwd()
    sign = StartingSign(settings.home)
    if not settings.url:
        sign.put_up()  # Now: the host runs its first hook at the same time.
    run(_serve(settings, folder, wire, greet(wire.lines, wire.write), host, sign))


async def _serve(
    settings: Settings, folder: Path, wire: Wire, first: list[bytes], host: int, sign: StartingSign
) -> None:
    from brain.gateway import stdio
    from brain.gateway.client import Client
    from brain.supervisor.starter import Starter
    from brain.workspace.files import Workspace

    starter = Starter(settings, sign)
    client = Client(settings, Workspace(folder), ready=starter.ready)
    loop = asyncio.get_running_loop()
    starter.begin()
    serving = asyncio.create_task(stdio.serve(client, wire, first))
    attending = asyncio.create_task(client.attend())
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        loop.add_signal_handler(number, serving.cancel)
    # Standard input stays open when a killed host's other children have inherited it.
    while not (await asyncio.wait([serving], timeout=1))[0]:
        if os.getppid() != host:
            serving.cancel()
    attending.cancel()
    await asyncio.wait([attending])
    await client.close()
    with suppress(asyncio.CancelledError):
        serving.result()
