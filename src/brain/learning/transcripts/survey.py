"""Finds this project's transcripts, and learns what is new in them."""

import json
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from brain.atomic_files import replacing
from brain.core.private_spans import Echoes
from brain.gateway.client import Client
from brain.learning import following, sending
from brain.learning.sending import Item, OnProgress, Tally, Unreadable
from brain.learning.transcripts.claude_code import ClaudeCode
from brain.learning.transcripts.codex import Codex
from brain.learning.transcripts.reading import (
    Place,
    Reading,
    Transcript,
    key_of,
    opening_of,
    recall_private,
)
from brain.learning.transcripts.steps import Opening, Reader
from brain.learning.transcripts.territory import Territory
from brain.schemas.episodes import Episode
from brain.settings.model import Settings
from brain.workspace.files import Workspace

_HOSTS: tuple[type[Reader], ...] = (ClaudeCode, Codex)


async def learn(client: Client, settings: Settings, on_progress: OnProgress) -> Tally:
    """The user must have agreed to it, for this project and this store."""
    note = following.folder(settings.home, client.caller.project, settings.url) / "transcripts.json"
    survey = _Survey(client.workspace, note, os.environ)
    bookmarks = await sending.bookmarks(client, "turn", survey.transcripts)
    places = {key: Place.parse(bookmark) for key, bookmark in bookmarks.items()}
    tally = await sending.send(client, "turn", survey.items(places), on_progress)
    survey.save()
    return tally


def any_transcript(environment: Mapping[str, str]) -> bool:
    """Of any project: none is opened before the user has agreed."""
    folders = (folder for host in _HOSTS for folder in host.folders(environment))
    listed = (names for folder in folders for _, _, names in os.walk(folder))
    return any(name.endswith(".jsonl") for names in listed for name in names)


class _Survey:
    """Of the transcripts on this machine. `note` spares the next one opening other projects'."""

    def __init__(self, workspace: Workspace, note: Path, environment: Mapping[str, str]) -> None:
        self._note = note
        self._noted: dict[str, list[str]] = {"tops": [], "foreign": []}
        with suppress(OSError, ValueError):
            self._noted = json.loads(note.read_bytes())
        self._territory = Territory(workspace, self._noted["tops"])
        same_tops = self._territory.tops == set(self._noted["tops"])
        self._foreign = set(self._noted["foreign"] if same_tops else ())
        self._faults: list[Unreadable] = []
        found = [one for host in _HOSTS for one in self._listed(host, environment)]
        self._foreign &= {one.key for one in found}
        self.transcripts = {one.key: one for one in found if one.key not in self._foreign}

    def _listed(self, host: type[Reader], environment: Mapping[str, str]) -> Iterator[Transcript]:
        """The oldest first, so that a turn is credited to its own session and not to a fork."""
        found = []
        for top in host.folders(environment):
            for folder, _, names in os.walk(top, onerror=lambda error: self._fault(host, error)):
                for path in (f"{folder}/{name}" for name in names if name.endswith(".jsonl")):
                    try:
                        found.append((os.stat(path), path))  # noqa: PTH116
                    except OSError as error:
                        self._fault(host, error)
        for facts, path in sorted(found, key=lambda one: one[0].st_mtime_ns):
            if stat.S_ISREG(facts.st_mode):
                state = f"{facts.st_size} {facts.st_mtime_ns}"
                yield Transcript(host, path, key_of(host, host.name(path)), state)

    def _fault(self, host: type[Reader], error: OSError, path: str = "") -> None:
        path = path or str(error.filename)
        if os.path.lexists(path) and (not path.endswith(".jsonl") or self._may_be_ours(host, path)):
            self._faults.append(Unreadable(path, f"{error.strerror}."))

    def _may_be_ours(self, host: type[Reader], path: str) -> bool:
        return any(host.may_be_of(Path(path), top) for top in self._territory.tops)

    def items(self, places: dict[str, Place]) -> Iterator[Item]:
        seen: set[str] = set()
        for transcript, opening in self._changed(places):
            reading = Reading(transcript, places.get(transcript.key, Place()))
            try:
                echoes = Echoes()
                parent = self.transcripts.get(key_of(transcript.host, opening.parent))
                if parent and parent.key in places:
                    recall_private(parent, places[parent.key], echoes)
                for item in reading.items(opening, self._territory, echoes):
                    if not isinstance(item, Episode):
                        yield item
                    elif item.id not in seen:
                        seen.add(item.id)
                        yield item
            except OSError as error:
                self._fault(transcript.host, error, transcript.path)
            places[transcript.key] = reading.place
        yield from self._faults

    def _changed(self, places: dict[str, Place]) -> list[tuple[Transcript, Opening]]:
        """This project's. Subagents' come last, when their parents' private spans are known."""
        opened = []
        for key, transcript in self.transcripts.items():
            if key not in places or places[key].state != transcript.state:
                try:
                    opened.append((transcript, opening_of(transcript)))
                except OSError as error:
                    self._fault(transcript.host, error, transcript.path)
        for _, opening in opened:  # One session may prove a removed work tree for the others.
            if opening:
                self._territory.admits(opening)
        ours = []
        for transcript, opening in opened:
            if opening is None:  # It yields no turn, but its faults are counted.
                if self._may_be_ours(transcript.host, transcript.path):
                    ours.append((transcript, Opening("")))
            elif self._territory.admits(opening):
                ours.append((transcript, opening))
            else:
                self._foreign.add(transcript.key)
        return sorted(ours, key=lambda one: bool(one[1].parent))

    def save(self) -> None:
        noted = {"tops": sorted(self._territory.tops), "foreign": sorted(self._foreign)}
        if noted != self._noted:
            with replacing(self._note) as file:
                file.write(json.dumps(noted).encode())
