"""What a revert says of the attempt that it undid."""

import re
from collections.abc import Iterable

from brain.core.passages import excerpt
from brain.schemas.episodes import Episode
from brain.schemas.history import RevertedAttempt

_CITED_CHARS = 300
_FILES = 8
# What git and the forges write by themselves.
_QUOTED_SUBJECT = re.compile(r'\A[Rr]evert:? "(.*)"(?: \(#\d+\))?$', re.MULTILINE)
_SQUASHED = re.compile(r'\n\* (Revert ".*?)(?=\n\n\* |\Z)', re.DOTALL)
"""A revert among the messages of a squashed branch. The others give no reason for it."""
_POINTER = re.compile(
    r"This reverts commit [0-9a-f]+(?:, reversing\s+changes made to [0-9a-f]+)?\.?"
    r"|^Reverts \S+#\d+$",
    re.MULTILINE,
)


def _subject(episode: Episode) -> str:
    return episode.text.partition("\n")[0]


def stayed_undone(attempt: Episode, revert: Episode, others: Iterable[Episode]) -> bool:
    """Not if it was itself a revert, or if the same change was committed again later."""
    again = (one.at >= revert.at and _subject(one) == _subject(attempt) for one in others)
    return not (attempt.reverts or any(again))


def cited(commit_id: str, attempt: Episode | None, revert: Episode) -> RevertedAttempt:
    """`attempt` is None if that commit was not learned, as in a shallow clone."""
    squashed = (one for one in _SQUASHED.findall(revert.text) if commit_id[:7] in one)
    message = next(squashed, revert.text)
    quoted = _QUOTED_SUBJECT.search(message)
    tried = attempt.text if attempt else quoted[1] if quoted else _subject(revert)
    reason = " ".join(_POINTER.sub("", _QUOTED_SUBJECT.sub("", message)).split())
    return RevertedAttempt(
        commit=commit_id,
        attempt=excerpt(tried, _CITED_CHARS),
        files=(attempt or revert).files[:_FILES],
        reverted_by=revert.id,
        reason=excerpt(reason, _CITED_CHARS) or None,
        author=revert.author,
        at=revert.at,
    )
