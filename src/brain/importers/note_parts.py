"""Turns one note into the memories that it is stored as."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from brain.core.notes import digest, part_key
from brain.core.quoting import without_our_blocks
from brain.core.sections import parts_of
from brain.importers import adr
from brain.importers.dates import date_in_name, written_date
from brain.importers.files import modified_at, read_text
from brain.importers.found import checked
from brain.importers.front_matter import front_matter
from brain.importers.markdown import Section, sections
from brain.importers.properties import Properties
from brain.importers.sources import Source
from brain.importers.statuses import on_one_line
from brain.importers.titles import Title
from brain.importers.walking import is_rule
from brain.schemas.fields import Json
from brain.schemas.transfer import MemoryLine

_CLAUDE_KINDS: dict[str, Json] = {
    "user": {"area": "persona"},
    "feedback": {"type": "lesson"},
    "project": {},
    "reference": {},
}
_INDEX = "MEMORY.md"
_INDEX_LINE = re.compile(r"^[ \t]*[-*] +\[[^\]\n]*\]\(([^)/\n]+\.md)\).*$", re.MULTILINE)
_ONLY_RULES = re.compile(r"[-*_\s]{3,}")


class Note:
    def __init__(self, path: Path, name: str) -> None:
        """`name` is what the brain calls the file."""
        self._path, self._name, self._source = path, name, Source(path, name)
        keys, self._text = front_matter(without_our_blocks(read_text(path)))
        self._front = front = Properties(keys)
        self._kind = front.text("type")
        self._is_claudes = self._is_claude_memory()
        self._sections = self._split()
        described = front.text("description")
        own = [s for s in self._sections if s.trail or s.body != described]
        self._title = Title(front.title, own, path)
        stated = {field: front.text(field) for field in ("status", "date")}
        stated["successor"] = front.text("supersededby")
        self._records = adr.records(path, self._title.text, self._sections, stated)
        if self._is_claudes:
            self._records = {(): adr.Record()}
        self.faults = front.faults
        whole = self._records[()]
        at = front.date(of_a_decision=whole.is_adr)
        self._at = at or self._stated_date(whole) or self._files_date()
        self._dates = {t: self._stated_date(r) for t, r in self._records.items() if t}

    @property
    def revised_at(self) -> datetime:
        """When its earlier parts ended. A record keeps its own date when it is superseded."""
        return self._at if self._records[()].in_force else max(self._at, modified_at(self._path))

    def remarks(self) -> list[str]:
        """What the user should know of how it is stored."""
        ended = [record for record in self._records.values() if not record.in_force]
        return self.faults + [
            f"{' > '.join(record.trail[-1:]) or 'It'} is {record.verdict}, so it is kept as "
            "history, out of search."
            for record in ended
        ]

    def parts(self) -> dict[str, MemoryLine]:
        """By their keys."""
        front = self._front
        shared = (_CLAUDE_KINDS[self._kind] if self._is_claudes else {}) | {
            **{"tags": front.tags, "author": front.author, "priority": front.priority},
            **{"source": "note", "session": f"note-{digest(self._name)}"},
        }
        parts = (*self._of_sections(), *self._of_rejections())
        return {part["id"]: checked(MemoryLine, shared | part) for part in parts}

    def _is_claude_memory(self) -> bool:
        """Any note may say `type: user`. Claude Code's are known by their folder or their keys."""
        folder = self._path.absolute().parent
        return self._kind in _CLAUDE_KINDS and bool(
            folder.name == "memory"
            or (folder / _INDEX).is_file()
            or (self._front.text("name") and self._front.text("description"))
        )

    def _split(self) -> list[Section]:
        description = self._front.text("description")
        text = self._text if self._text.strip() else self._front.facts()
        if self._is_claudes:  # Claude Code keeps one memory in each file.
            return [Section((), body)] if (body := f"{description}\n{text.strip()}".strip()) else []
        if self._path.name == _INDEX:  # The index of those files would only say each of them again.
            folder = self._path.parent
            rest = _INDEX_LINE.sub(lambda m: "" if (folder / m[1]).is_file() else m[0], text)
            return [section for section in sections(rest) if section.body]
        found = sections(f"{description}\n\n{text}")
        return [s for s in found if s.trail or not _ONLY_RULES.fullmatch(s.body)]

    def _stated_date(self, record: adr.Record) -> datetime | None:
        try:
            return written_date(record.date.partition("\n")[0]) if record.date else None
        except ValueError as error:
            if record.is_adr:
                self.faults.append(f"`Date` {error}.")
            return None

    def _files_date(self) -> datetime:
        at = date_in_name(self._path.absolute()) or modified_at(self._path)
        if any("`tags`" not in fault for fault in self.faults):
            self.faults.append(f"The file's date is used, {at:%Y-%m-%d}.")
        return at

    def _of_sections(self) -> Iterator[Json]:
        scope = self._front.applies_to(is_rule=is_rule(self._path))[:500]
        for section in self._sections:
            record = self._record_over(section.trail)
            at = self._dates.get(record.trail) or self._at
            heading = " > ".join(self._title.over(section.trail))
            facts = [f"Status: {record.status}"] * bool(record.status)
            facts += [f"Applies to: {scope}"] * bool(scope)
            for body in parts_of(section.body):
                shown = [fact for fact in facts if not _says(body, fact)]
                yield {
                    "id": self._key(section, body, heading, facts),
                    "content": "\n".join([heading, *shown, body]).strip(),
                    "anchors": self._source.anchors(body, is_whole=self._is_claudes),
                    **{"createdAt": at, "supersededAt": None if record.in_force else at},
                }

    def _of_rejections(self) -> Iterator[Json]:
        """That a proposal was turned down holds, and nothing else would tell a search of it."""
        for record in self._records.values():
            if record.verdict == "rejected" and not record.in_force:
                heading = " > ".join(self._title.over(record.trail)) or self._path.stem
                content = f"{heading}\nStatus: {record.status}\nThis proposal is not in force."
                at = self._dates.get(record.trail) or self._at
                key = part_key(self._name, heading, content, *self._front.tags)
                yield {"id": key, "content": content, "createdAt": at}

    def _record_over(self, trail: adr.Trail) -> adr.Record:
        """The nearest that states a status. None of a note that is out of force is in force."""
        over = [r for n in range(len(trail) + 1) if (r := self._records.get(trail[:n]))]
        ended = [record for record in over if not record.in_force]
        return ended[0] if ended else next((r for r in reversed(over) if r.status), over[-1])

    def _key(self, section: Section, body: str, heading: str, facts: list[str]) -> str:
        """Stored parts are matched by this key, so its inputs must not change.

        Its second half covers only what the section itself says. What the rest of the note adds
        goes into the first half: a new title or status replaces the part, and yet a part that
        somebody has corrected stays corrected.
        """
        own_heading = " > ".join(section.trail) or self._front.title
        says = f"{own_heading}\n{body}".strip()
        # Such a part may be stored as one of Claude Code's, in the wrong area.
        has_look_alike_type = _CLAUDE_KINDS.get(self._kind) and not self._is_claudes
        place = " ".join([heading, *facts, *(["(plain note)"] if has_look_alike_type else [])])
        return part_key(self._name, place, says, self._kind, *self._front.tags)


def _says(body: str, fact: str) -> bool:
    """The part that states the status need not start with it too."""
    start = on_one_line(body)
    return fact in start or fact.partition(": ")[2] == start
