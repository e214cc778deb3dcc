"""The Markdown files: SNAPSHOT.md, the working buffer, and capsules."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from pydantic import Field

from brain.core.notes import digest
from brain.core.passages import cover
from brain.importers.dates import V1Date
from brain.importers.files import modified_at, read_text
from brain.importers.found import Found, Item, Skipped, checked, guarded
from brain.importers.markdown import front_matter, sections
from brain.importers.v1 import AUTHOR
from brain.schemas.fields import MAX_CONTENT_CHARS, Json, Model, Name, Tags
from brain.schemas.judgement import Maturity
from brain.schemas.records import FreeForm, as_text
from brain.schemas.transfer import Count, EntryLine, MemoryLine, SessionLine

SNAPSHOT, BUFFER = "SNAPSHOT.md", "工作缓冲区.md"
_OPENERS = {
    "userInfo": "📌.*信息|^#.*(用户信息|user info)",
    "currentTasks": "📋.*任务|^#.*(当前任务|current task)",
    "conclusions": "🧠.*(最近|结论)|^#.*(最近结论|recent)",
    "pendingTodos": "📝.*待办|^#.*(待办|todo)",
    "underWay": r"^#+\s*进行中",
}
_UPDATED = re.compile(r"^#*\s*最后更新时间[：:](.*)", re.MULTILINE)
_MARKED = re.compile(r"\*\*🔸 进行中\*\*:\s*(.*?)(?:\s*\[[^]]*\])?")
_CHECKPOINT = re.compile(
    r"^<!--\s*PRE-CHECKPOINT\s+(?P<id>\S+)\s*\|\s*(?P<at>[^\n]*?)\s*-->\s*(?:## 🔸[^\n]*)?"
    r"(?P<body>.*?)(?=^<!--\s*PRE-CHECKPOINT|^##? |\Z)",
    re.MULTILINE | re.DOTALL,
)


class _Dated(Model):
    time: V1Date


class _Capsule(Model):
    id: Name
    name: FreeForm
    type: Name | None = None
    created: V1Date | None = None
    maturity: Maturity = "raw"
    success_count: Count = 1
    trigger_keywords: Tags = Field(default_factory=list)
    pattern: list[str] | str = Field(default_factory=list)
    result_summary: FreeForm = ""
    notes: FreeForm = ""


def _time(text: str) -> datetime:
    return checked(_Dated, {"time": text}).time


def snapshot(place: str, path: Path) -> Iterator[Item]:
    text = read_text(path)
    updated = found[1].strip() if (found := _UPDATED.search(text)) else ""
    at = _time(updated) if updated else modified_at(path)
    parts, loose = _snapshot_parts(_UPDATED.sub("", text))
    for line in parts.pop("underWay"):
        task = marked[1] if (marked := _MARKED.fullmatch(line)) else line
        if any(task in current for current in parts["currentTasks"]):
            yield Skipped(f"{place}: 进行中", f"{task!r} is among its current tasks.", faulty=False)
        else:
            parts["currentTasks"].append(task)
    # An agent of its own, or the JSON store's snapshots and this one would replace each other.
    owner = {"id": f"{AUTHOR}-snapshot", "agent": SNAPSHOT, "createdAt": at, "updatedAt": at}
    user = {"userInfo": "\n".join(parts["userInfo"]) or None}
    session = checked(SessionLine, parts | user | owner)
    yield Found(place, session)
    yield from _buffered(place, "\n".join(loose), session, at)


def _snapshot_parts(text: str) -> tuple[dict[str, list[str]], list[str]]:
    """The items of each section, and the lines that belong to none."""
    parts: dict[str, list[str]] = {part: [] for part in _OPENERS}
    loose: list[str] = []
    items = None
    for line in filter(str.strip, text.split("\n")):
        opened = (p for p, mark in _OPENERS.items() if re.search(mark, line, re.IGNORECASE))
        if items is not None and (bullet := re.match(r"[-*+]\s+(.*\S)", line)):
            items.append(bullet[1])
        elif items and line[0].isspace():
            items[-1] += f"\n{line.rstrip()}"
        elif part := next(opened, None):
            items = parts[part]
        elif not re.match(r"#+\s|---+\s*$", line):
            loose.append(line.rstrip())
    return parts, loose


def buffer(place: str, path: Path) -> Iterator[Item]:
    text, at = read_text(path), modified_at(path)
    session = SessionLine(id=f"{AUTHOR}-buffer", agent=AUTHOR, created_at=at, updated_at=at)
    yield Found(place, session)
    for section in sections(_CHECKPOINT.sub("", text)):
        heading = " > ".join(title for title in section.trail if title != path.stem)
        yield from _buffered(place, f"{heading}\n{section.body}", session, at)
    for block in _CHECKPOINT.finditer(text):
        line = text.count("\n", 0, block.start()) + 1
        yield from guarded(f"{place}:{line}", _checkpoint, block, session)


def _buffered(place: str, text: str, session: SessionLine, at: datetime) -> Iterator[Item]:
    for start, stop in cover(text, MAX_CONTENT_CHARS):
        if note := text[start:stop].strip():
            entry = {"id": f"b-{digest(note)}", "kind": "buffer", "text": note, "at": at}
            yield _entry(place, entry, session)


def _checkpoint(place: str, block: re.Match[str], session: SessionLine) -> Iterator[Item]:
    rows = dict(re.findall(r"^\|\s*([^|:\n]+?)\s*\|\s*(.*?)\s*\|\s*$", block["body"], re.MULTILINE))
    done = "✅" in rows.pop("状态", "")
    rows.pop("字段", None)
    told = [s.body for s in sections(block["body"]) if s.body and s.trail[-1:] != ("元信息",)]
    last_step = [block["at"], *re.findall(r"^- \[(\d[^]]+)\]", block["body"], re.MULTILINE)][-1]
    entry = {
        **{"id": block["id"], "kind": "checkpoint", "at": _time(block["at"])},
        "text": "\n".join([*told, as_text(rows)]).strip(),
        "closedAt": _time(last_step) if done else None,
    }
    yield _entry(place, entry, session)


def _entry(place: str, entry: Json, session: SessionLine) -> Found:
    return Found(place, checked(EntryLine, entry | {"session": session.id, "agent": session.agent}))


def capsule(place: str, path: Path) -> Iterator[Item]:
    keys, text = front_matter(read_text(path), unquoted=True)
    old = checked(_Capsule, {"id": path.stem} | keys)
    body = {section.trail[-1]: section.body for section in sections(text) if section.trail}
    steps = [old.pattern] if isinstance(old.pattern, str) else old.pattern
    # The body is what people edit, so it may say more than the front matter.
    extras = [as_text(old.notes), body.get("成功模式", ""), body.get("下次改进", "")]
    lines = [as_text(old.name), as_text(old.result_summary)]
    lines += [f"{number}. {step}" for number, step in enumerate(steps, 1)]
    lines += [extra for extra in extras if extra not in (*steps, "\n".join(steps), "（暂无）")]
    uses = "".join(re.findall("[✅❌]", body.get("使用记录", "")))
    streak = len(uses.rpartition("❌")[2]) if "❌" in uses else old.success_count
    keywords = [word.strip() for words in old.trigger_keywords for word in words.split("，")]
    memory = {
        **{"id": old.id, "type": "skill", "area": "experience"},
        **{"author": AUTHOR, "source": AUTHOR, "session": old.id},
        "content": "\n".join(filter(None, lines)),
        "tags": list(dict.fromkeys(filter(None, [old.type, *keywords]))),
        "createdAt": old.created or modified_at(path),
        "standing": {
            **{"maturity": old.maturity, "streak": streak},
            **{"successes": old.success_count, "failures": uses.count("❌")},
        },
    }
    yield Found(place, checked(MemoryLine, memory))
