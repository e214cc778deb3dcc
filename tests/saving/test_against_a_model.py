"""Drives every way in against the real stack, and compares the store with a simple model."""

import asyncio
import io
import json
import secrets
from dataclasses import dataclass, field, replace

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from brain.bus.client import Bus
from brain.cli import exporting
from brain.gateway.client import Client
from brain.importers.formats import recognise
from brain.importers.sending import Sender
from brain.schemas.catalogue import EVERY_TOOL
from brain.store.database import Database
from brain.workers.duties import Services
from brain.workers.watchdog.tasks import TaskCare
from brain.workspace.files import Workspace

TEXTS = st.sampled_from(["port: 80", "port:  80", "port: 443", "x: one", "Ship it\nFailed."])
TOPICS = st.sampled_from("xy")
LABELS = st.fixed_dictionaries(
    {},
    optional={
        "type": st.sampled_from(["conclusion", "config", "lesson"]),
        "area": st.sampled_from(["knowledge", "habit"]),
        "tags": st.sampled_from([[], ["a"], ["b"]]),
        "files": st.sampled_from([[], ["a.py"]]),
        "priority": st.sampled_from([0.2, 0.5]),
    },
)
PICK = st.integers(0, 20)


@dataclass(eq=False)
class Note:
    content: str
    type: str = "conclusion"
    area: str = "knowledge"
    tags: list = field(default_factory=list)
    files: list = field(default_factory=list)
    priority: float = 0.5
    topic: str | None = None
    file: str | None = None
    live: bool = True
    successor: "Note | None" = None
    heading: str | None = None
    """Set on a part of the note file."""

    def says(self, other):
        same_topic = None in (self.topic, other.topic) or self.topic == other.topic
        return same_topic and (self.type, self.content.split()) == (
            other.type,
            other.content.split(),
        )

    @property
    def shown(self):
        return (
            self.content,
            self.type,
            self.area,
            self.tags,
            self.files,
            self.priority,
            self.topic,
            self.file,
        )


class Model:
    """The store as the manual describes it: a list, in the order of writing."""

    def __init__(self):
        self.notes = []

    def twins(self, new):
        found = [note for note in self.notes if note.says(new)]
        return sorted(found, key=lambda n: (n.topic != new.topic, n.content != new.content))

    def save(self, new, twin=None, old=None):
        if twin:
            twin.priority = min(1, max(round(twin.priority + 0.05, 6), new.priority if old else 0))
            twin.area = twin.area if new.area == "knowledge" else new.area
            twin.tags = list(dict.fromkeys(twin.tags + new.tags))
            twin.files = list(dict.fromkeys(twin.files + new.files))
            twin.topic, twin.file = twin.topic or new.topic, twin.file or new.file
        else:
            self.notes.append(new)
        for note in self.notes:
            on_topic = new.topic and note.topic == new.topic
            if note.live and note is not (twin or new) and (note is old or on_topic):
                note.live, note.successor = False, twin or new

    def say(self, new):
        self.save(new, next((twin for twin in self.twins(new) if twin.live), None))

    def read(self, new):
        """A line adds its labels to a twin, unless that text has been superseded before."""
        if not (twins := self.twins(new)):
            self.save(new)
        elif all(twin.live for twin in twins):
            priority = twins[0].priority
            self.save(new, twins[0])
            twins[0].priority = priority

    def correct(self, old, content, labels):
        new = replace(old, content=content, heading=None, **labels)
        twins = [n for n in self.twins(new) if n.live and n.content == content and n is not old]
        if old.live and new.shown != old.shown:
            self.save(new, next(iter(twins), None), old)
            for name in labels.keys() & {"area", "priority"}:
                setattr(old.successor, name, labels[name])

    def versions(self, note):
        found = {note, *(n for n in self.notes if note.topic and n.topic == note.topic)}
        for _ in self.notes:
            found |= {n for n in self.notes if n.successor in found}
            found |= {n.successor for n in found if n.successor}
        return found

    def forget(self, note):
        self.notes.remove(note)
        for earlier in self.notes:
            if earlier.successor is note:
                earlier.successor = note.successor


class Ways(RuleBasedStateMachine):
    def __init__(self, run, client, watchdog, folder):
        super().__init__()
        self.run, self.client, self.watchdog, self.folder = run, client, watchdog, folder
        self.model, self.ids = Model(), []
        self.move_to_a_new_project()

    def move_to_a_new_project(self):
        self.client.caller.project = f"model-{secrets.token_hex(4)}"

    def call(self, tool, **arguments):
        return self.run(self.client.call(EVERY_TOOL[tool], arguments))

    def export(self):
        """Without the global memories, which are other tests'."""
        out = io.BytesIO()
        self.run(exporting.write(self.client, out, exporting.JsonLines(), False, lambda _: None))
        header, *lines = map(json.loads, out.getvalue().splitlines())
        return header, [line for line in lines if "project" in line]

    def take(self, name, text):
        (path := self.folder / name).write_text(text)
        sender = Sender(self.client, dry_run=False, on_skip=repr, on_progress=repr)
        self.run(sender.send(recognise(path, Workspace(self.folder)).items))
        return {outcome for tally in sender.total.counts.values() for outcome in tally}

    def take_twice(self, name, text):
        self.take(name, text)
        assert self.take(name, text) <= {"present"}

    def pick(self, number):
        at = number % len(self.ids)
        return self.ids[at], self.model.notes[at]

    @rule(content=TEXTS, labels=LABELS)
    def remember(self, content, labels):
        assert self.call("remember", content=content, **labels)["success"]
        self.model.say(Note(content, **labels))

    @rule(content=TEXTS, labels=LABELS)
    def import_a_line(self, content, labels):
        self.take_twice("lines.jsonl", json.dumps({"content": content, **labels}))
        self.model.read(Note(content, **labels))

    @rule(topic=TOPICS, content=st.sampled_from(["one", "two"]))
    def decide(self, topic, content):
        self.call("save_decision", topic=topic, content=content)
        self.model.say(Note(f"{topic}: {content}", "config", topic=topic))

    @rule(topic=TOPICS, content=st.sampled_from(["two", "three"]))
    def import_a_decision(self, topic, content):
        self.take_twice("lines.jsonl", json.dumps({"topic": topic, "content": content}))
        if not self.model.twins(new := Note(f"{topic}: {content}", "config", topic=topic)):
            self.model.save(new)

    @precondition(lambda self: self.ids)
    @rule(number=PICK, content=TEXTS, labels=LABELS, imported=st.booleans())
    def correct(self, number, content, labels, imported):
        old_id, old = self.pick(number)
        arguments = {"content": content, "supersedes": old_id, **labels}
        if imported:
            self.take_twice("lines.jsonl", json.dumps(arguments))
        else:
            assert self.call("remember", **arguments)["success"] or not old.live
        self.model.correct(old, content, labels)

    @rule()
    def record_a_failure(self):
        self.call("record_outcome", task="Ship it", success=False)
        self.model.say(Note("Ship it\nFailed.", "lesson"))

    @rule()
    def lose_a_task_for_the_third_time(self):
        times = dict.fromkeys(("createdAt", "updatedAt"), "2026-01-01")
        task = {"id": secrets.token_hex(4), "title": "Port it", "author": "a", "owner": "a"}
        task |= {"record": "task", "status": "in_progress", "attempts": 2, "timeoutMs": 1, **times}
        self.call("import_records", records=[task])
        while self.call("task_status", taskId=task["id"])["tasks"][0]["status"] != "failed":
            self.run(self.watchdog.take_back_tasks())
        lesson = "Port it\nFailed after 3 attempts.\na reported no progress in time."
        self.model.say(Note(lesson, "lesson"))

    @rule(body=st.sampled_from(["Use make.", "Use bazel."]))
    def import_a_note(self, body):
        self.take_twice("guide.md", f"# Guide\n{body}")
        new = Note(f"Guide\n{body}", file="guide.md", heading="Guide")
        parts = [note for note in self.model.notes if note.heading]
        same = [part for part in parts if part.content == new.content]
        known = any(p.live or (p.successor and not p.successor.heading) for p in same)
        if not known:
            self.model.notes.append(new)
        for part in parts:
            if part.live and part not in same:
                part.live, part.successor = False, None if known else new

    @precondition(lambda self: self.ids)
    @rule(number=PICK, everything=st.booleans())
    def forget(self, number, everything):
        memory_id, note = self.pick(number)
        id_of, versions = (
            dict(zip(self.model.notes, self.ids, strict=True)),
            self.model.versions(note),
        )
        reply = self.call("forget", id=memory_id, allVersions=everything)
        named = set(reply.get("earlierVersions", []))
        replaced = {id_of[n] for n in versions if n.successor is note and not everything}
        assert replaced <= named <= {id_of[n] for n in versions if not n.live}
        for gone in versions if everything else [note]:
            self.model.forget(gone)

    @rule(elsewhere=st.booleans())
    def export_and_import(self, elsewhere):
        header, records = self.export()
        text = "\n".join(
            map(json.dumps, [header, *records, {"record": "end", "count": len(records)}])
        )
        assert self.take("export.jsonl", text) <= {"present"}
        assert self.export()[1] == records
        if elsewhere:
            self.move_to_a_new_project()
            self.take_twice("export.jsonl", text)

    @invariant()
    def the_store_is_as_the_model_says(self):
        stored = self.call("export_records", part="memories")["records"]
        self.ids, notes = [record["id"] for record in stored], self.model.notes
        keys = ("content", "type", "area", "tags", "files", "priority", "topic", "file")
        assert [tuple(map(record.get, keys)) for record in stored] == [n.shown for n in notes]
        id_of = dict(zip(notes, self.ids, strict=True))
        links = [(not record["supersededAt"], record["supersededBy"]) for record in stored]
        assert links == [(note.live, id_of.get(note.successor)) for note in notes]


def test_every_way_in_agrees_with_the_model(brain, tmp_path):
    chosen = brain.settings.model_copy(update={"project": "model"})
    services = Services(chosen, Database(chosen.postgres_address), Bus(chosen))
    client = Client(chosen, Workspace(tmp_path), source="cli")
    with asyncio.Runner() as runner:
        try:
            run_state_machine_as_test(
                lambda: Ways(runner.run, client, TaskCare(services), tmp_path),
                settings=settings(max_examples=20, stateful_step_count=30),
            )
        finally:
            services.database.close()
            runner.run(services.bus.close())
            runner.run(client.close())
