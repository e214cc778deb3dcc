"""A commit as git stores it: who wrote it, when, what it says, and what it claims to undo."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

_MOST_BYTES = 100_000
_UNDATED = datetime.fromtimestamp(0, UTC)
_CLOCK_ERROR = timedelta(days=366)
_PERSON = re.compile(rb"([^<]*)<([^>]*)>? *(\d{1,12}\b)?")

_NOISE = re.compile(
    r"""^[ \t]*(?:
        (?:signed-off-by|co-authored-by|reviewed-by|acked-by|tested-by|approved-by|approved[ ]by
          |reviewed[ ]by|reviewers|subscribers|cc|change-id|reviewed-on|commit-queue|git-svn-id
          |cr-commit-position|piperorigin-revid|fbshipit-source-id|ghstack-source-id
          |differential[ ]revision|former-commit-id|message-id):.*
        | [\w-]{1,30}-by:.{0,200}@.*
        | \(cherry[ ]picked[ ]from[ ]commit[ ]\w+\)
        | \W{0,4}generated[ ]with[ ]\[.{1,60}\]\(.*
        | -{5,}
    )[ \t]*$\n?""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_CONFLICTS = re.compile(r"^(?:# )?Conflicts:\n(?:#?\n)?(?:#?[ \t]+.*\n?)+", re.MULTILINE)
_MERGED_SUBJECTS = re.compile(r"^\* .*:(?: \(\d+ commits\))?\n(?:  .*\n?)+", re.MULTILINE)
_PULL_REQUEST = re.compile(r"Merge pull request (#\d+) (?:from|in) ")
_ROUTINE_MERGE = re.compile(
    r"(?i)(?:automated )?merged?(?: in)?(?:\W*$"
    r"| (?:remote[- ])?(?:tracking )?(?:branch(?:es)?|tag|commit) ['\"]"
    r"| (?:with |from )?\S+(?: branch)?(?: (?:into|to) \S+)?(?: \(pull request #\d+\))?$)"
)
_CATCHING_UP = re.compile(
    r"(?i)merge (?:with|remote-tracking branch|tag|branch '(?:main|master|trunk|develop)'"
    r"|branch .* of)(?!\w)|(?:resolved? (?:merge )?conflicts|conflicts resolved)\b"
)

_HASH = r"(?:[0-9a-f]{7,64}|(?=[a-f]*\d)[0-9a-f]{4,6})\b"
_HASHES = rf"({_HASH}(?:(?:[\s,]+(?:and\s+)?(?:commit\s+)?){_HASH})*)"
_REVERTED_HASHES = re.compile(
    rf"(?im)(?:\bthis(?:\s+(?:commit|change|patch|also))?\s+reverts|^revert(?:s|ed|ing)?:?)"
    rf"\s+(?:(?:commit|revision)s?:?\s+)?{_HASHES}"
)
_REFS = re.compile(rf"(?im)^refs?: {_HASHES}")
_REVERTED_SUBJECT = re.compile(
    r"(?i)(?:\[.{1,30}?\] |[\w()-]{1,30}: )?(?:revert|reapply):? [\"“'`](.+)[\"”'`]"
    r"|revert(?:\(.{0,40}?\))?!?: (.+)"
)
_UNDOING = re.compile(
    r"(?i)(?:\[.{1,30}?\] |[\w()-]{1,30}: )?"
    r"(?:(?:revert(?:s|ed|ing)?|undo|back(?:ed)? ?out|roll(?:ed)? ?back)\b|回滚|回退|撤销)"
)
_NUMBER = re.compile(r"(?: \([#!]\d+\))+$")


class Reverted(NamedTuple):
    """What a message says that it undoes."""

    hashes: list[str]
    """Perhaps abbreviated."""
    subject: str | None
    """In the form that `comparable` gives."""


class Commit(NamedTuple):
    id: str
    tree: str
    parents: list[str]
    author: str
    at: datetime
    message: str

    @classmethod
    def parse(cls, commit_id: str, stored: bytes, now: datetime) -> "Commit":
        head, _, message = stored.partition(b"\n\n")
        pairs = [line.partition(b" ")[::2] for line in head.split(b"\n")]
        fields = dict(pairs)
        encoding = fields.get(b"encoding", b"utf-8").decode(errors="replace")
        people = [_PERSON.match(fields.get(role, b"")) for role in (b"author", b"committer")]
        names = (part.strip() for person in people if person for part in person.group(1, 2))
        seconds = (int(person[3] or 0) for person in people if person)
        latest = (now + _CLOCK_ERROR).timestamp()
        return cls(
            commit_id,
            fields.get(b"tree", b"").decode(errors="replace"),
            [value.decode(errors="replace") for key, value in pairs if key == b"parent"],
            _decoded(next(filter(None, names), b""), encoding),
            next((datetime.fromtimestamp(s, UTC) for s in seconds if 0 < s < latest), _UNDATED),
            _decoded(message[:_MOST_BYTES], encoding).replace("\r\n", "\n").strip(),
        )

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0].strip()

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1

    @property
    def catches_up(self) -> bool:
        """Whether it merges others' work in, so that what it changes is not its own."""
        return self.is_merge and bool(_CATCHING_UP.match(self.message))

    @property
    def is_routine_merge(self) -> bool:
        """Whether it is a merge that says no more than which branches met."""
        return self.is_merge and not self.text

    @property
    def text(self) -> str:
        """The message, less what tools have added to it."""
        subject, _, body = self.message.partition("\n")
        body = _CONFLICTS.sub("", _NOISE.sub("", body))
        if self.is_merge:
            body = _MERGED_SUBJECTS.sub("", body)
            if request := _PULL_REQUEST.match(subject):
                title, _, body = body.strip().partition("\n")
                subject = title and f"{title} ({request[1]})"
            elif _ROUTINE_MERGE.match(subject):
                subject, body = "", body.strip()
        return re.sub(r"\n{3,}", "\n\n", f"{subject}\n{body}").strip()

    @property
    def speaks_of_undoing(self) -> bool:
        """Whether its subject says so in any words, with or without naming a commit."""
        return bool(_UNDOING.match(self.message))

    @property
    def reverted(self) -> Reverted | None:
        if not re.search("(?i)revert|reapply", self.message):
            return None
        lists = _REVERTED_HASHES.findall(self.message)
        if quoted := _REVERTED_SUBJECT.match(self.text):
            lists += _REFS.findall(self.message)
        hashes = [found for some in lists for found in re.findall(rf"\b{_HASH}", some.lower())]
        subject = comparable(quoted[1] or quoted[2]) if quoted else None
        return Reverted(list(dict.fromkeys(hashes)), subject) if hashes or subject else None


def comparable(subject: str) -> str:
    """A forge adds a pull request's number to a subject, and its revert may not quote that."""
    return _NUMBER.sub("", subject[:1000].strip()).rstrip(".").casefold()


def _decoded(stored: bytes, encoding: str) -> str:
    with suppress(LookupError, ValueError):  # A commit can declare any name.
        return stored.decode(encoding, "replace")
    return stored.decode(errors="replace")
