"""What a note's front matter means to brain. A value that cannot be used costs only itself."""

import re
from datetime import datetime
from typing import Any

from brain.importers.dates import written_date
from brain.schemas.fields import Json
from brain.schemas.records import as_text

_MAX_TAGS, _MAX_NAME_CHARS = 50, 200
_DATE_KEYS = (
    *("modified", "updated", "datemodified", "lastmodified", "lastmodifiedat", "lastmod"),
    *("lastupdated", "updatedat", "date", "created", "datecreated", "createdat", "pubdate"),
)
_NOT_FACTS = {
    *_DATE_KEYS,
    *("title", "name", "description", "tags", "author", "priority", "type"),
    *("globs", "applyto", "alwaysapply", "layout", "permalink", "cssclasses"),
}


def _folded(key: str) -> str:
    return re.sub(r"[-_ ]", "", key).lower()


class Properties:
    """Keys match whatever their case and separators: `Date modified` is `datemodified`."""

    def __init__(self, given: Json) -> None:
        self._given = {_folded(key): (key, value) for key, value in given.items()}
        self.faults: list[str] = []
        """What could not be used, to be told to the user."""
        self.title = self.text("title") or self.text("name")
        self.tags = self._tags()

    def _value(self, key: str) -> Any:
        return self._given.get(key, (key, None))[1]

    def text(self, key: str) -> str:
        return as_text(self._value(key))

    @property
    def author(self) -> str | None:
        given = self._value("author")
        people = given if isinstance(given, list) else [given]
        names = [p.get("name", p) if isinstance(p, dict) else p for p in people]
        return as_text(names)[:_MAX_NAME_CHARS].strip() or None

    @property
    def priority(self) -> str | None:
        return (
            given
            if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", given := self.text("priority"))
            else None
        )

    def date(self, *, of_a_decision: bool = False) -> datetime | None:
        """When the note last changed, or when its decision was made."""
        for key in filter(self.text, dict.fromkeys(("date",) * of_a_decision + _DATE_KEYS)):
            try:
                return written_date(self.text(key))
            except ValueError as error:
                self.faults.append(f"`{self._given[key][0]}` {error}.")
        return None

    def applies_to(self, *, is_rule: bool) -> str:
        """The files that a rule is for, unless it is for all. Only rules mean that by `paths`."""
        if self.text("alwaysapply").lower() == "true":
            return ""
        given = self._value("globs") or self._value("applyto") or (is_rule and self._value("paths"))
        globs = ", ".join(map(as_text, given)) if isinstance(given, list) else as_text(given or "")
        return "" if globs in ("*", "**", "**/*") else globs

    def facts(self) -> str:
        """The properties that are the note's own content, one to a line."""
        pairs = (pair for key, pair in self._given.items() if key not in _NOT_FACTS)
        return "\n".join(f"{key}: {as_text(value)}" for key, value in pairs)

    def _tags(self) -> list[str]:
        given = self._value("tags")
        if isinstance(given, list):
            items = [item for tag in given for item in as_text(tag).split("，")]
        else:
            items = re.split("[,，\n]", re.sub(r"^\[(?!\[)(.*)\]$", r"\1", as_text(given)))
        # Obsidian's users write tags as they do in the text: `#ops #db`.
        words = (word for item in items for word in re.split(r"(?:^|\s)#(?=\S)", item))
        tags = list(dict.fromkeys(filter(None, (word.strip().strip("\"'") for word in words))))
        usable = [tag for tag in tags if tag.strip() and len(tag) <= _MAX_NAME_CHARS][:_MAX_TAGS]
        if lost := len(tags) - len(usable):
            self.faults.append(
                f"{lost:,} of its `tags` are dropped: a memory has up to {_MAX_TAGS}, "
                f"of up to {_MAX_NAME_CHARS} characters each."
            )
        return usable
