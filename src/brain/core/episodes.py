"""What of an episode may be stored, and the terms by which it is found."""

import re
from collections import Counter
from collections.abc import Iterator

from brain.core.quoting import without_our_blocks
from brain.core.redaction import redact
from brain.core.same_error import error_marks
from brain.core.tokens import stored_literals, terms
from brain.schemas.episodes import EPISODE_CHARS, LINE_CHARS, Cure, Episode

EMBEDDED_CHARS = 400
"""An episode has one vector, of its start: a commit's subject, or a request. So has a query."""
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_READ_PAST_THE_CUT = 4000
"""A secret that the cut would halve has to be seen whole to be recognised."""
_NAMED_FILES = 10
"""The names of more files than this say nothing about a change."""

# Marks are indexed like words, to select episodes by what they are. No word starts as they do.
RENAMING, REVERTING, CURING = "#renames", "#reverts", "#cures"


def storable(text: str, limit: int) -> str:
    """At most `limit` characters of it, without credentials or brain's own injections."""
    text = without_our_blocks(text).strip()[: limit + _READ_PAST_THE_CUT]
    text = redact(_UNSTORABLE.sub("\ufffd", text))[0]
    return text if len(text) <= limit else text[: limit - 1] + "…"


def made_storable(episode: Episode) -> Episode:
    """A reader has done this already, but a gateway takes nobody's word for it."""
    update = {
        "text": storable(episode.text, EPISODE_CHARS),
        "cures": [*map(_storable_cure, episode.cures)],
        "correction": storable(episode.correction or "", LINE_CHARS) or None,
    }
    return episode.model_copy(update=update)


def _storable_cure(cure: Cure) -> Cure:
    def line(text: str) -> str:
        return storable(text, LINE_CHARS) or "…"

    update = {"command": line(cure.command), "error": line(cure.error)}
    account = cure.account and line(cure.account)
    return cure.model_copy(update=update | {"steps": [*map(line, cure.steps)], "account": account})


def touching(path: str) -> str:
    """The mark of the episodes that changed this file, or a file in this folder."""
    return f"@{path.rstrip('/')}"


def reverting(commit_id: str) -> str:
    return f"~{commit_id}"


def of_kind(kind: str) -> str:
    return f"#{kind}"


def words(episode: Episode) -> Counter[str]:
    paths = episode.files if len(episode.files) <= _NAMED_FILES else []
    text = " ".join([episode.text, *(path.rpartition("/")[2] for path in paths)])
    return Counter([*terms(f"{text} {episode.author}"), *stored_literals(text)])


def marks(episode: Episode) -> set[str]:
    paths = {part for path in (*episode.files, *episode.renames) for part in _and_folders(path)}
    facts = {RENAMING: episode.renames, REVERTING: episode.reverts, CURING: episode.cures}
    return {
        of_kind(episode.kind),
        *map(touching, paths),
        *map(reverting, episode.reverts),
        *(mark for cure in episode.cures for mark in error_marks(cure.error)),
        *(mark for mark, present in facts.items() if present),
    }


def _and_folders(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]
