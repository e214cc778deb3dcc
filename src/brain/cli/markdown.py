"""An export for reading. Stored text is fenced or escaped, so that it never becomes markup."""

import re
from typing import Any

from brain.cli import render
from brain.schemas.fields import Json
from brain.schemas.records import as_text
from brain.schemas.transfer import Header

_SECTIONS = {
    "memory": "Memories",
    "session": "Snapshots",
    "entry": "Checkpoints and the working buffer",
    "task": "Tasks",
    "episode": "History",
}
_TEXTS = ("content", "text", "title")
_LABELLED_TEXTS = (
    *("userInfo", "currentTasks", "pendingTodos", "conclusions"),
    *("progress", "details", "notes"),
)
_NOT_FACTS = {"record", "id", "scope", "fileHashes", "ownerSession", "takenFrom", "timeoutMs"}
_NOT_FACTS |= {"anchors", "origin"}
_NOT_FACTS |= {*_TEXTS, *_LABELLED_TEXTS}


class Markdown:
    def __init__(self) -> None:
        self._labels: dict[str, str | None] = {}
        self._section = ""

    def start(self, header: Header) -> str:
        self._labels = header.projects
        return f"# brain export\n\nWritten {header.exported_at:%Y-%m-%d %H:%M} UTC.\n\n"

    def record(self, project: str | None, record: Json) -> str:
        where = _inline(self._labels.get(project) or project) if project else "all projects"
        section = f"## {_SECTIONS[record['record']]} of {where}"
        blocks = [section] * (section != self._section)
        self._section = section
        title = _inline(record["id"]) + " (superseded)" * bool(record.get("supersededAt"))
        facts = (
            f"{_words(key)}: {_inline(value)}"
            for key, value in record.items()
            if value and key not in _NOT_FACTS
        )
        blocks += [f"### {title}", *(_fenced(record[key]) for key in _TEXTS if record.get(key))]
        for key in _LABELLED_TEXTS:
            if record.get(key):
                blocks += [f"{_words(key).capitalize()}:", _fenced(record[key])]
        return "\n\n".join([*blocks, " · ".join(facts), ""])

    def end(self, count: int) -> str:
        return f"{count:,} records in all.\n"


def _words(key: str) -> str:
    return re.sub("(?=[A-Z])", " ", key).lower()


def _inline(value: Any) -> str:
    return re.sub(r"[\\`*_\[\]<>&#~]", r"\\\g<0>", " ".join(render.text(value).plain.split()))


def _fenced(value: Any) -> str:
    lines = (
        [f"- {as_text(item)}" for item in value] if isinstance(value, list) else [as_text(value)]
    )
    text = render.text("\n".join(lines)).plain
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
