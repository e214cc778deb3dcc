"""How the parts of a note are told apart, and what a new version of the note does to them.

A part's id starts with its key, which is made on the importer's side. The stored text cannot
stand in for the key, because the gateway may have taken something out of it.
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


def is_correction(part_id: str, successor_id: str | None) -> bool:
    """Whether a part was superseded by something other than the note's own next version."""
    return successor_id is not None and successor_id[:_SECTION_CHARS] != part_id[:_SECTION_CHARS]


@dataclass(frozen=True)
class StoredPart:
    id: str
    live: bool
    corrected: bool
    """Superseded by someone's own words, and not by a later version of the note."""


@dataclass
class Revision:
    added: list[MemoryLine] = field(default_factory=list)
    superseded: dict[str, str | None] = field(default_factory=dict)
    """The id of each old part, and of the new one under the same heading."""
    outdated: int = 0
    """How many live parts the whole note no longer has."""


def revise(piece: NotePiece, oldest_first: Sequence[StoredPart]) -> Revision:
    live = {part.id[:_KEY_CHARS] for part in oldest_first if part.live}
    ever = {part.id[:_KEY_CHARS] for part in oldest_first}
    corrected = {part.id[_SECTION_CHARS:_KEY_CHARS] for part in oldest_first if part.corrected}
    outline, revision = set(piece.outline), Revision()
    outdated: defaultdict[str, deque[str]] = defaultdict(deque)
    for part in oldest_first:
        if part.live and part.id[:_KEY_CHARS] not in outline:
            outdated[part.id[:_SECTION_CHARS]].append(part.id)
            revision.outdated += 1
    for line in piece.parts:
        key = (line.id or "")[:_KEY_CHARS]
        # A part that is not in force, as of a rejected proposal, is stored once, as history.
        if key in (ever if line.superseded_at else live) or key[_SECTION_CHARS:] in corrected:
            continue
        new_id = f"{key}-{secrets.token_hex(4)}"
        revision.added.append(line.model_copy(update={"id": new_id, "file": piece.file}))
        if same_heading := outdated[key[:_SECTION_CHARS]]:
            revision.superseded[same_heading.popleft()] = new_id
    if piece.last:
        revision.superseded |= {old: None for ids in outdated.values() for old in ids}
    return revision
