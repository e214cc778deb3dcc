"""Seeded transcripts, read as they grow, and with values of the wrong type."""

import json
import random

import pytest

from brain.core.private_spans import Echoes
from brain.learning.transcripts.claude_code import ClaudeCode
from brain.learning.transcripts.codex import Codex
from brain.learning.transcripts.reading import Place, Reading, Transcript
from brain.learning.transcripts.steps import Opening
from brain.learning.transcripts.territory import Territory
from brain.schemas.episodes import Episode
from brain.workspace.files import Workspace
from tests.transcripts.writers import ClaudeSession, CodexSession

ODD = [None, 7, True, "", " ", "\0\ud800", "/", "x" * 3000, [], [None], {}, {"type": 1}, [[]]]


def write_at_random(session, chance):
    moves = [
        lambda: session.ask(chance.choice(["Go on", "Use <private>db7.corp</private>"])),
        lambda: session.fail(
            chance.choice(["make", "pytest"]), f"KeyError: '{chance.choice('ab')}x'"
        ),
        lambda: session.run(chance.choice(["make", "pytest", "ssh db7.corp", "uv sync"])),
        lambda: session.edit(chance.choice(["a.py", "b.py"])),
        lambda: session.answer("Done."),
    ]
    for _ in range(60):
        chance.choice(moves)()


def spoiled(value, chance):
    if chance.random() < 0.02:
        return chance.choice(ODD)
    if isinstance(value, dict):
        return {key: spoiled(inner, chance) for key, inner in value.items()}
    return [spoiled(inner, chance) for inner in value] if isinstance(value, list) else value


def read(host, session, place):
    reading = Reading(Transcript(host, str(session.path), "key", "state"), place)
    territory = Territory(Workspace(session.folder), [])
    items = reading.items(Opening(str(session.folder)), territory, Echoes())
    turns = {item.id: item for item in items if isinstance(item, Episode)}
    return turns, Place.parse(json.dumps(reading.place))


@pytest.mark.parametrize(("host", "writer"), [(ClaudeCode, ClaudeSession), (Codex, CodexSession)])
def test_reading_in_steps_equals_reading_whole(host, writer, tmp_path):
    cures = 0
    for seed in range(20):
        chance, session = random.Random(seed), writer(tmp_path, tmp_path)
        write_at_random(session, chance)
        text, (whole, _) = session.path.read_bytes(), read(host, session, Place())
        stored, place = {}, Place()
        for end in [*sorted(chance.sample(range(len(text)), 8)), len(text)]:
            session.path.write_bytes(text[:end])
            turns, place = read(host, session, place)
            stored |= turns
        assert stored == whole
        cures += sum(len(turn.cures) for turn in whole.values())

        lines = [json.dumps(spoiled(json.loads(line), chance)) for line in text.splitlines()]
        session.path.write_text("\n".join(lines))
        assert read(host, session, Place())[0]
    assert cures > 20
