"""What a decision record's status says about whether it holds."""

import re
from typing import Literal

Verdict = Literal["stands", "superseded", "deprecated", "rejected"]

_MAX_CHARS = 2000
_WORDS: dict[Verdict, str] = {
    "stands": "accepted|approved|adopted|proposed|reinstated|已?(?:接受|采纳|通过|批准|提议)",
    "superseded": "super[sc]eded|replaced|已(?:取代|替代)$|已?[被由].{0,80}?(?:取代|替代)",
    "deprecated": "deprecated|obsoleted?|retired|withdrawn|abandoned|reverted|revoked"
    "|已?被?(?:废弃|弃用|废止|作废|过时|撤回|撤销)",
    "rejected": "rejected|declined|not accepted|已?被?(?:拒绝|否决|驳回)|[未不]予?(?:采纳|通过)",
}
_BEFORE = (
    r"(?:(?:this|it|adr|decision|record|proposal|is|was|has|been|now|later|since|then|but|and) )*"
)
# The word must end its clause, so that "Rejected alternatives are below" is no verdict.
_AFTER = r"(?=\s*(?:$|[^\w\s]|\d|于|(?:by|with|on|in|as|at|for|after|because|due|since|see|adr)\b))"
_CLAUSES = {
    verdict: re.compile(rf"[\W\d_]*{_BEFORE}(?:{words}){_AFTER}")
    for verdict, words in _WORDS.items()
}
_PARTLY = r"\bpart(?:ly|ial(?:ly)?)\b|\bin part\b|部分"
_NOBODY = re.compile(r"\W*(?:n/?a|none|nothing|no|false|tbd|无|\{.*)?\W*", re.IGNORECASE)
_NO_VERDICT = re.compile(
    r"~~.*?~~|<!--.*?-->|\[ \].*"  # Struck out, a comment, or a box that is not ticked.
    r"|\b(?:super[sc]edes|replaces|amends|deprecates)\b[^.;\n]*"  # About another record.
    r"|(?:super[sc]eded|replaced)[- ]by\W*(?:n/?a\b|none\b|nothing\b|$)"
    rf"|[^,;.\n]*(?:{_PARTLY}).*",
    re.MULTILINE,
)
_SUPERSEDED_ANOTHER = re.compile(
    r"(?:super[sc]eded|replaced) (?:adr\W?\d+|0\d{2,4}\b|\d{1,3}\b(?![-/. ]\w))"
)
"""As in "Accepted (superseded 0003)"."""
_LINK = re.compile(r"\[([^][]*)\]\([^()]*\)")


def with_successor(status: str, successor: str) -> str:
    """For a record that has a "Superseded by" field of its own, which is often left as N/A."""
    if (
        _NOBODY.fullmatch(successor[:200])
        or successor in status
        or re.search(_PARTLY, status.lower())
    ):
        return status
    return f"{status}\nSuperseded by {successor}"


def verdict_of(status: str) -> Verdict | None:
    """The last one that it gives, since a status may list its history."""
    text = re.sub(r"[*_`]|\[x\]", "", status[:_MAX_CHARS].lower())
    # After the first word, a link is another record's title, which may have any word in it.
    text = _LINK.sub(r"\1", re.sub(rf"(?<=\w)(:? ){_LINK.pattern}", r"\g<1>1", text))
    if len(re.findall(r"\w ?[|/] ?(?:accepted|rejected|deprecated|superseded)", text)) > 1:
        return None  # A template's list of choices.
    if _CLAUSES["stands"].match(text.strip().partition("\n")[0]):
        text = _SUPERSEDED_ANOTHER.sub("", text)
    clauses = re.split(r"[\n,;.(，；。（→]|->| [-–—] ", _NO_VERDICT.sub("", text))
    found = [v for clause in clauses for v, words in _CLAUSES.items() if words.match(clause)]
    is_legend = len(set(found) - {"stands"}) > 1 and status.count(":") >= len(found) > 2
    return found[-1] if found and not is_legend else None


def on_one_line(status: str) -> str:
    plain = re.sub(r"~~.*?~~|<!--.*?-->|[*`]", "", _LINK.sub(r"\1", status[:_MAX_CHARS]))
    lines = (line.strip(" \t-+>") for line in plain.split("\n"))
    return "; ".join(filter(None, lines))[:200]
