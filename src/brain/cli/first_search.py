"""The search that `brain init` ends with: for something that it has just learned."""

import asyncio
import shlex
import time

from brain.cli import render
from brain.cli.learn_reports import tell_plainly
from brain.cli.running import connected, tell
from brain.gateway.client import Client
from brain.schemas.fields import Json
from brain.schemas.history import HISTORY
from brain.schemas.memory import LIST, MEMORY_STATS
from brain.schemas.search import RECALL, SEMANTIC_RECALL
from brain.settings.model import Settings

_SHOWN = 3
_SHOWN_CHARS = 240
_QUERY_CHARS = 80
_BACKLOG_S = 2
"""How long the backlog is given once it has begun to shrink. A long history takes minutes."""
_FIRST_VECTORS_S = 30


async def search(settings: Settings, *, by_meaning: bool) -> None:
    async with connected(settings) as client:
        notes = (await client.call(LIST, {"pageSize": 1, "sortBy": "created"}))["items"]
        events = (await client.call(HISTORY, {"limit": 20}))["events"]
        waiting = await _let_vectors_come(client) if by_meaning else 0
        if waiting:
            tell(f"{waiting:,} texts are still being embedded. Until then, keywords find them.")
        if events:
            subjects = (event["text"] for event in events if not event["text"].startswith("Merge "))
            query = _opening(next(subjects, events[0]["text"]))
            reply = await client.call(HISTORY, {"query": query, "limit": _SHOWN})
            _show("history", query, reply, "events", "text")
        if notes or not events:
            query = _opening(notes[0]["content"] if notes else client.workspace.root.name)
            if by_meaning:
                reply = await client.call(SEMANTIC_RECALL, {"query": query, "top_k": _SHOWN})
            else:
                reply = await client.call(RECALL, {"query": query, "limit": _SHOWN})
            _show("semantic-recall" if by_meaning else "recall", query, reply, "results", "content")
        if not (notes or events):
            tell('This project has nothing to find yet. Try `brain remember "a fact about it"`.')


async def _let_vectors_come(client: Client) -> int:
    """Returns how many are still owed. The latest commits are embedded first."""
    deadline, at_first = time.monotonic() + _FIRST_VECTORS_S, None
    while waiting := int((await client.call(MEMORY_STATS, {}))["pendingEmbeddings"]):
        at_first = at_first or waiting
        if waiting < at_first:
            deadline = min(deadline, time.monotonic() + _BACKLOG_S)
        if time.monotonic() > deadline:
            break
        await asyncio.sleep(0.1)
    return waiting


def _opening(text: str) -> str:
    """Its first line with words in it, without Markdown's marks."""
    line = next(filter(None, (line.strip("#>*-= \t") for line in text.splitlines())), "project")
    cut = line[:_QUERY_CHARS]
    return cut if cut == line else cut.rpartition(" ")[0] or cut


def _show(command: str, query: str, reply: Json, key: str, text: str) -> None:
    tell_plainly(f"\n$ brain {command} {shlex.quote(query)}")
    records = [record | {text: _shortened(record[text])} for record in reply[key]]
    if records:
        render.show(render.result({key: records}))
    else:
        tell("No results.")
    if reply.get("degraded"):
        tell_plainly(reply.get("fusion_note") or reply["hint"])


def _shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _SHOWN_CHARS else f"{text[:_SHOWN_CHARS]}..."
