"""The sections of a Markdown file."""

from dataclasses import dataclass, field
from functools import cache
from textwrap import dedent

from markdown_it import MarkdownIt

from brain.core.passages import cover

_PART_CHARS = 20_000


@dataclass(frozen=True)
class Section:
    trail: tuple[str, ...]
    """Its heading, after those that it lies under."""
    body: str
    top_level: int = field(default=0, compare=False)
    """That of the trail's first heading: 1 for `#`."""


@cache
def _parser() -> MarkdownIt:
    # Without "html_block", a heading right under a comment or a tag is still a heading.
    return MarkdownIt().disable(["inline", "html_block"])


def sections(text: str) -> list[Section]:
    """A heading with nothing of its own appears only in the trails of those under it."""
    lines, tokens = text.split("\n"), _parser().parse(text)
    headings = [
        (int(token.tag[1]), " ".join(tokens[at + 1].content.split()), token.map[0], token.map[1])
        for at, token in enumerate(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    ]
    found: list[Section] = []
    trail: dict[int, str] = {}
    starts, stops = [(7, "", 0, 0), *headings], [*headings, (0, "", len(lines), 0)]
    for (level, title, _, begin), (next_level, _, end, _) in zip(starts, stops, strict=True):
        trail = {depth: name for depth, name in trail.items() if depth < level}
        trail |= {level: title} if title else {}
        body = dedent("\n".join(lines[begin:end])).strip("\n").rstrip()
        if body or (title and next_level <= level):
            found.append(Section(tuple(trail.values()), body, min(trail, default=0)))
    return found


def parts_of(body: str) -> list[str]:
    """A long section is stored as several memories."""
    return [body[start:stop] for start, stop in cover(body, _PART_CHARS)]
