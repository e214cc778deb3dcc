"""How the parts of a note are told apart, and what a new version of the note does to them.

A part's id starts with its key, which is made on the importer's side: a digest of its section (the
file and the headings), then one of its substance. The stored text cannot stand in for the key,
because the gateway may have taken something out of it.
"""

import hashlib
import re
import secrets
import unicodedata
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from brain.schemas.transfer import MemoryLine, NotePiece

_SECTION_CHARS = len("n-") + 8
_KEY_CHARS = _SECTION_CHARS + 12


def digest(*texts: str, length: int = 14) -> str:
    joined = "\0".join(" ".join(text.split()) for text in texts)
    composed = unicodedata.normalize("NFC", joined)
    return hashlib.sha256(composed.encode(errors="surrogatepass")).hexdigest()[:length]


def part_key(file: str, heading: str, *substance: str) -> str:
    return f"n-{digest(file, heading, length=8)}{digest(*substance, length=12)}"


def key_of(memory_id: str) -> str | None:
    """None unless the memory is a part of a note."""
    return memory_id[:_KEY_CHARS] if re.match("n-[0-9a-f]{20}", memory_id) else None


@dataclass(frozen=True)
class StoredPart:
    id: str
    live: bool
    corrected: bool
    """Superseded by someone's own words, and not by a later version of the note."""
    content: str = ""
    correction: str | None = None
    """The id of those words, while they are in force."""


@dataclass
class Revision:
    added: list[MemoryLine] = field(default_factory=list)
    superseded: dict[str, str | None] = field(default_factory=dict)
    """The id of each old part, and of the new one that takes its place."""
    outdated: int = 0
    """How many live parts the whole note no longer has."""
    outrun: list[str] = field(default_factory=list)
    """Corrections that stay in force, though the part that they corrected has changed."""


def revise(piece: NotePiece, oldest_first: Sequence[StoredPart]) -> Revision:
    live = {part.id[:_KEY_CHARS]: part for part in oldest_first if part.live}
    ever, outline = {part.id[:_KEY_CHARS] for part in oldest_first}, set(piece.outline)
    outdated = [p for p in oldest_first if p.live and p.id[:_KEY_CHARS] not in outline]
    corrected = [part for part in oldest_first if part.corrected]
    revision = Revision(outdated=len(outdated))
    for line in piece.parts:
        key = (line.id or "")[:_KEY_CHARS]
        if same := [part for part in corrected if _says_the_same(part, line)]:
            if line.superseded_at:  # The note has left force, and takes its corrections along.
                revision.superseded |= {p.correction: None for p in same if p.correction}
            continue
        if key in live and _is_reindented(live[key].content, line.content):
            outdated.append(live[key])
        # A part that is not in force, as of a rejected proposal, is stored once, as history.
        elif key in (ever if line.superseded_at else live):
            continue
        new_id = f"{key}-{secrets.token_hex(4)}"
        revision.added.append(line.model_copy(update={"id": new_id, "file": piece.file}))
    revision.superseded |= _successors(outdated, revision.added)
    if piece.last:
        revision.superseded = dict.fromkeys(part.id for part in outdated) | revision.superseded
    changed = [p for p in corrected if not any(_says_the_same(p, line) for line in piece.parts)]
    outrun = _successors(changed, revision.added)
    revision.outrun = [p.correction for p in changed if p.correction and p.id in outrun]
    return revision


def _says_the_same(part: StoredPart, line: MemoryLine) -> bool:
    """Whatever title, status or tags the rest of the note now gives it."""
    if _substance(part.id, "") == _substance(line.id or "", ""):
        return True
    before, now = (f" {' '.join(text.split())}" for text in (part.content, line.content))
    return bool(part.content) and now.endswith(before)


def _is_reindented(before: str, now: str) -> bool:
    """A key ignores white space, but in YAML or a Makefile the indentation may be the fix."""
    old, new = ([line.rstrip() for line in t.split("\n") if line.strip()] for t in (before, now))
    return old != new and [*map(str.lstrip, old)] == [*map(str.lstrip, new)]


def _section(part_id: str, _: str) -> str:
    return part_id[:_SECTION_CHARS]


def _substance(part_id: str, _: str) -> str:
    return part_id[_SECTION_CHARS:_KEY_CHARS]


def _own_heading(_: str, content: str) -> str:
    return content.partition("\n")[0].rpartition(" > ")[2]


def _successors(old: Sequence[StoredPart], new: Sequence[MemoryLine]) -> dict[str, str | None]:
    """Pairs old parts with new ones, by the surest sign first."""
    found: dict[str, str | None] = {}
    for sign in (_section, _substance, _own_heading):
        waiting: defaultdict[str, deque[str]] = defaultdict(deque)
        for part in (part for part in old if part.id not in found):
            waiting[sign(part.id, part.content)].append(part.id)
        paired = set(found.values())
        for line in (line for line in new if line.id not in paired):
            if alike := waiting[sign(line.id or "", line.content)]:
                found[alike.popleft()] = line.id
    return found
