"""The date and status that a note states, as architecture decision records (ADRs) do.

A file is usually one record. A log of decisions has one under each of several headings.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from brain.importers.markdown import Section
from brain.importers.statuses import Verdict, on_one_line, verdict_of, with_successor

Trail = tuple[str, ...]

_HEAD_LINES = 20
_LABELS = {
    "status": re.compile(r"(?:current |decision |adr )?status|(?:当前|决策)?状态|狀態"),
    "date": re.compile(r"(?:decision )?date|decided(?: on)?|(?:决策|决定)?日期"),
    "successor": re.compile(r"(?:super[sc]eded|replaced)[- ]by|被取代"),
}
_ABOUT_ITS_PARENT = re.compile(r"meta ?(?:data)?|元数据|元信息|基本信息")
_DECISION = re.compile(r"decision(?: outcome| drivers)?|consequences|决策|决定|决议|决策结果")
_CONTEXT = re.compile(r"context|considered options|背景")
_NUMBERED = re.compile(r"\W*(?:(?:adr|decision|决策)\W{0,2}\d|0\d{2,4}\b)", re.IGNORECASE)
_PLACE = re.compile(
    r"(?<![a-z])(?:m?adrs?|decisions?)(?![a-z])|决策|^0\d{2,4}(?!\d)", re.IGNORECASE
)


@dataclass(frozen=True)
class Record:
    trail: Trail = ()
    """The heading that it lies under. Empty for the whole note."""
    date: str = ""
    status: str = ""
    verdict: Verdict | None = None
    is_adr: bool = False

    @property
    def in_force(self) -> bool:
        """An ordinary note may be about something rejected or deprecated, and still be true."""
        ended = ("superseded", "deprecated", "rejected") if self.is_adr else ("superseded",)
        return self.verdict not in ended


def records(
    path: Path, title: str, sections: Sequence[Section], front: dict[str, str]
) -> dict[Trail, Record]:
    """The whole note's record, and those in a log. `front` has the front matter's fields."""
    stated = _stated(sections)
    decided = {
        s.trail[:-1] for s in sections if s.trail and _DECISION.fullmatch(_bare(s.trail[-1]))
    }
    is_placed = any(map(_PLACE.search, path.absolute().parts[-3:]))
    own = stated.pop((), {})
    tops = list(dict.fromkeys(section.trail[:1] for section in sections if section.trail))
    others = [top for top in tops[1:] if top in stated or _NUMBERED.match(top[0])]
    if tops and not others and (len(tops) == 1 or decided & {()} or is_placed):
        own |= stated.pop(tops[0], {})
    given = {field: value for field, value in front.items() if value}
    headings = (_bare(heading) for section in sections for heading in section.trail)
    # A bug report or an API's page has a date and a status too, but no "Context".
    has_verdict = verdict_of((own | given).get("status", ""))
    weighs_a_proposal = has_verdict and any(map(_CONTEXT.match, headings))
    is_adr = is_placed or bool(
        decided & {(), *tops[:1]} or _NUMBERED.match(title) or weighs_a_proposal
    )
    if not (is_adr or re.search(r"\[|\d", own.get("successor", ""))):
        own.pop("successor", None)  # In prose, it counts only if it names a document.
    found: dict[Trail, Record] = {
        (): _record((), own | given | {"date": own.get("date", "")}, is_adr)
    }
    is_log = is_placed and not found[()].status
    for trail, fields in stated.items():
        if is_log or trail in decided or _NUMBERED.match(trail[-1]):
            found[trail] = _record(trail, fields, is_adr=True)
    return found


def _record(trail: Trail, fields: dict[str, str], is_adr: bool) -> Record:
    status = with_successor(fields.get("status", ""), fields.get("successor", ""))
    verdict = verdict_of(status)
    # `status: done` on an ordinary note is somebody's bookkeeping.
    shown = on_one_line(status) if is_adr or verdict else ""
    return Record(trail, fields.get("date", ""), shown, verdict, is_adr)


def _stated(sections: Sequence[Section]) -> dict[Trail, dict[str, str]]:
    """The fields at the start of each section, by the heading that they describe."""
    found: defaultdict[Trail, dict[str, str]] = defaultdict(dict)
    for section in sections:
        trail, heading = section.trail, "".join(section.trail[-1:])
        pairs = list(_pairs(section.body))
        label, _, value = heading.replace("：", ":").partition(":")
        if _field(label):  # `## Status` or `## Status: Accepted`
            trail, pairs = trail[:-1], [*pairs, (label, value.strip() or section.body)]
            if any(_field(name) == _field(label) for name, _ in pairs[:-1]):
                pairs.pop()
        elif _ABOUT_ITS_PARENT.fullmatch(_bare(heading)):
            trail = trail[:-1]
        for label, value in pairs:
            if (field := _field(label)) and value:
                found[trail].setdefault(field, value)
    return dict(found)


def _pairs(body: str) -> Iterator[tuple[str, str]]:
    """Labels and values, from lines, bullets and tables. Code is not looked at."""
    head = re.split(r"(?m)^\s*(?:```|~~~)", body[:5000], maxsplit=1)[0]
    lines = [line for line in head.split("\n") if line.strip()][:_HEAD_LINES]
    rows = [_cells(line) for line in lines if line.lstrip().startswith("|")]
    # A table with one row of values has its labels on top. One with more is a list of things.
    if len(rows) == 3 and (len(rows[0]) > 2 or all(map(_field, rows[0]))):
        yield from zip(rows[0], rows[2], strict=False)
    elif rows and len(rows[0]) == 2:
        is_header = _field(rows[0][0]) == "status" and not verdict_of(rows[0][1])
        yield from ((row[0], row[1]) for row in rows[is_header:] if len(row) == 2)
    for line, below in zip(lines, [*lines[1:], ""], strict=False):
        if line.startswith(("    ", "\t", "|")):
            continue
        if _field(line) and not _field(below.partition(":")[0]):  # A label on a line of its own.
            yield line, below
        for pair in re.split(r" [|·] (?=[^|:：]{1,20}[:：])|<br ?/?>", line):
            label, colon, value = pair.replace("：", ":").partition(":")
            if colon:
                yield label, value.strip("*_ \t\\")
        if successor := re.match(r"[\W_]*super[sc]eded by[*_]* (.+)", line, re.IGNORECASE):
            yield "superseded by", successor[1]


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in row.strip().removeprefix("|").removesuffix("|").split("|")]


def _bare(label: str) -> str:
    """Without numbering, bullets, emphasis or a colon."""
    return re.sub(r"^[\W\d_]+|[\W_]+$", "", label[:80]).lower()


def _field(label: str) -> str | None:
    bare = _bare(label)
    return next((field for field, names in _LABELS.items() if names.fullmatch(bare)), None)
