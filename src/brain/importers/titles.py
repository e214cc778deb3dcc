"""What a note is called, and how each of its parts is headed."""

import re
from collections.abc import Sequence
from pathlib import Path

from brain.importers.markdown import Section

_MAX_TITLE_CHARS = 300
_ADR_SECTION = re.compile("status|context|decision|状态|背景|决策", re.IGNORECASE)
_SAYS_NOTHING = re.compile(
    r"\..*|[\W\d_年月日]*|readme|_?index|notes?|untitled( \d+)?|memory|skill|rules?"
    r"|(claude|agents?|gemini)(\.local)?|copilot-instructions",
    re.IGNORECASE,
)


class Title:
    """From the front matter, else the heading over the whole note, else the file's name."""

    def __init__(self, given: str, sections: Sequence[Section], path: Path) -> None:
        self._heading = _heading_over(sections, path)
        text = given or self._heading or _file_name(path, sections)
        self.text = " ".join(text[:_MAX_TITLE_CHARS].split())
        self._is_heading = text == self._heading

    def over(self, trail: tuple[str, ...]) -> tuple[str, ...]:
        """The trail with the title at its start, once."""
        if not (self.text and trail):
            return trail or tuple(filter(None, [self.text]))
        title, top = _words(self.text), _words(trail[0])
        is_main = trail[0] == self._heading
        if title == top or (is_main and (self._is_heading or title in top)):
            return trail
        return (self.text, *trail[is_main and top in title :])


def _words(text: str) -> str:
    """Padded, so that one text is found in another only as whole words."""
    return " ".join(["", *re.findall(r"[\w+#]+", text.casefold()), ""])


def _heading_over(sections: Sequence[Section], path: Path) -> str:
    headed = [section for section in sections if section.trail]
    if not headed:
        return ""
    first = headed[0]
    if all(section.trail[0] == first.trail[0] for section in headed):
        # A lone `##` is only a section if text comes before it, or the file's name is a title.
        opens_it = first is sections[0] and not _is_named_by_file(path)
        return first.trail[0] if first.top_level == 1 or opens_it else ""
    # Of several headings at the top level, the first may be the title or just the first subject.
    top = first.trail[0]
    is_title = (
        (len(first.trail) == 1 and not first.body)
        or _words(top) in _words(path.stem.replace("_", " "))
        or any(_ADR_SECTION.fullmatch(section.trail[0]) for section in headed)
    )
    return top if is_title and first.top_level == 1 and not _ADR_SECTION.fullmatch(top) else ""


def _file_name(path: Path, sections: Sequence[Section]) -> str:
    """Also a name that is no title, where the note's sections would otherwise name no subject."""
    name = path.stem.removesuffix(".instructions")
    has_only_subheadings = len(sections) > 1 and all(s.top_level != 1 for s in sections)
    is_needed = has_only_subheadings and not _SAYS_NOTHING.fullmatch(name)
    return name if is_needed or _is_named_by_file(path) else ""


def _is_named_by_file(path: Path) -> bool:
    if _SAYS_NOTHING.fullmatch(name := path.stem):
        return False
    is_worded = " " in name or not name.isascii() or (name[0].isupper() and not name.isupper())
    return is_worded or any((folder / ".obsidian").is_dir() for folder in path.absolute().parents)
