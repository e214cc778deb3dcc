import asyncio

import pytest

from brain.gateway.client import Client
from brain.schemas.catalogue import EVERY_TOOL
from brain.workspace.files import Workspace


@pytest.fixture
def ask(brain):
    """One call as a command makes it, from a folder or with a project set, but with no process."""

    async def call(place, tool, arguments, agent):
        chosen = {"project": place if isinstance(place, str) else None, "agent": agent}
        folder = brain.folder if isinstance(place, str) else place
        client = Client(brain.settings.model_copy(update=chosen), Workspace(folder), source="cli")
        try:
            return await client.call(EVERY_TOOL[tool], arguments)
        finally:
            await client.close()

    return lambda place, tool, /, by="ana", **given: asyncio.run(call(place, tool, given, by))


@pytest.fixture
def texts(ask):
    """Of the memories in force that a folder or a project has itself."""

    def read(place):
        records = ask(place, "export_records", part="memories")["records"]
        return sorted(one["content"] for one in records if not one.get("supersededAt"))

    return read


@pytest.fixture
def listed(ask):
    return lambda: {one["id"]: one for one in ask("nowhere", "show_projects")["projects"]}
