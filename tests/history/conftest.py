import asyncio
import hashlib
from datetime import UTC, datetime, timedelta

import pytest

from brain.gateway.client import Client
from brain.schemas.catalogue import EVERY_TOOL
from brain.workspace.files import Workspace

START = datetime(2025, 1, 1, tzinfo=UTC)


def commit(text, *files, day=0, **more):
    id_ = hashlib.sha1(f"{text} {files} {day}".encode()).hexdigest()
    at = (START + timedelta(days=day)).isoformat()
    return {
        "id": id_,
        "source": "git",
        "at": at,
        "author": "test",
        "text": text,
        "files": [*files],
    } | more


@pytest.fixture
def ask(brain, project):
    """Makes one of the calls that only brain's own commands make."""

    async def call(tool, arguments):
        settings = brain.settings.model_copy(update={"project": project})
        client = Client(settings, Workspace(brain.folder), source="cli")
        try:
            return await client.call(EVERY_TOOL[tool], arguments)
        finally:
            await client.close()

    return lambda tool, **arguments: asyncio.run(call(tool, arguments))


@pytest.fixture
def learn(ask):
    return lambda *episodes, kind="commit": ask("learn", kind=kind, episodes=episodes)
