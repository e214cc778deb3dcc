"""Picks from a command's output the few lines that say what went wrong.

Readers of transcripts and the failure hook both use it, so it needs the standard library only.
"""

import re
from itertools import pairwise

from brain.core.shell import Command

MOST_LINES = 5
_LINE_CHARS = 300
_END_CHARS = 6000
"""This much is read of each end of a long output."""
_SHORT_OUTPUT_LINES = 3

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_STAMP = re.compile(r"^\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d[\d.,:+Z-]*\]? +")
# The forms in which tools report an error. Source code that names an error has none of them.
_REPORT = re.compile(
    r"(?:E +|Uncaught |Caused by: |Exception in thread \S+ )?[\w.$:]*(?:Error|Exception)"
    r"(?: \[\w+\])?: |E {2,}\S|(?:--- )?FAIL(?:ED)?\b|not ok \d|[●✕✗×] |thread '.*panicked"
    r"|(?i:(?:\S+ ){0,2}\[?(?:error|fatal|panic)(?:\[\w+\]| \w*\d+(?: \(\w+\))?)?[:\]] )"
    r"|(?:ERROR|FATAL|CRITICAL)\b|error [A-Za-z@]|npm (?:ERR!|error) |ERR_[A-Z_]+ |E: |Caused by: "
    r"|[^\s:]+\.\w+:\d+:\d+: (?!warning|note)\S|\d+:\d+ +error |g?make\S*: \*\*\* "
    r"|\d+\) [\w\[]|symbol: +\w|CMake Error |(?:Execution|Build) failed for "
    r"|.{1,200}: (?:command not found|not found|No such file or directory|Permission denied)$"
)
_COMPLAINT = re.compile(
    r"(?i)\b(?:errors?|fail(?:ed|ure|s)?|fatal|cannot|can't|could ?n[o']t|unable|missing|invalid"
    r"|not (?:found|set|installed|running|supported|allowed|permitted|defined|exist|recognized)"
    r"|no such|denied|refused|rejected|unknown|unrecognized|unexpected|unsupported|undefined"
    r"|timed out|already (?:in use|exists)|out of (?:date|memory|sync)|must be|is required"
    r"|conflict|mismatch|expired|lock(?:ed)?|stale|corrupt(?:ed)?|no module)\b"
    r"|错误|失败|无法|找不到|不存在|未找到|缺少|拒绝|超时"
)
_INDENTED_COMPLAINT = re.compile(r"\s+(?:! \[|(?:Cannot|Could not|Unable to|Failed to|No such) )")
_GOOD_NEWS = re.compile(r"(?i)\b(?:0|no|without) (?:errors?|fail\w+)|\bPASS(?:ED)?\b|^(?:ok|✓) ")
_SOURCE_OR_DIFF = re.compile(
    r"[+|#]|>(?! [A-Z]| inv)|-(?!-- FAIL|bash)|@@|//|\d+ *[|\t→]|File \"|at \S+ \(|\^"
)
# What many different failures print alike.
_BOILERPLATE = re.compile(
    r"(?i)(?:(?:error|fatal|npm err!|npm error|\[error\]|e):? +)?(?:"
    r"(?:process |command )?(?:exit(?:ed)?|failed)(?: with)?(?: exit)? (?:code|status)\b"
    r"|traceback \(|during handling of|the above exception|[=_*!-]{3,}(?! fail)|\W*$"
    r"|\W*(?:warn(?:ing)?|note|hint|help|info|debug|notice|usage)\b|\S+ (?:warn(?:ing)?|notice)\b"
    r"|\S*:\d+: \w*(?:warning|error|exception)(?:$|(?<=warning):)"
    r"|(?:found |tests?: +|test suites: +|test files +|✖ )?\d+ (?:errors?|failed|problems?|passed)"
    r"|test result:|failures:|failed \(\w+=|ran \d+ tests?|fail(?:\s+\S+\s+[\d.]+s)?$"
    r"|(?:the )?(?:build|tests?|command|compilation|job|task|checks?|script)s? (?:has )?failed"
    r"(?: with \d+ errors?| with an exception| in \w+)?\W*$|failure: build failed|failed\W*$"
    r"|g?make\S*: (?:\*\*\* .*error \d+|entering|leaving)|could not compile|aborting due to"
    r"|for more information|some errors have|to see the full|re-run |see |run with|-> \[help"
    r"|(?:code|errno|syscall|path|command|workspace|location|lifecycle|failed at)(?<!^code) \S"
    r"(?<!^path \S)(?<!^command \S)(?<!^workspace \S)"
    r"|a complete log|this is probably not|elifecycle|subprocess-exited-with-error"
    r"|collect2:|ld returned|test failed, to rerun|● test suite failed|node\.js v\d"
    r"|shell cwd was reset|\.\.\. \[\d+ \w+ truncated|command timed out|\[request interrupted"
    r"|(?:assertion)?error\W*$|killed$|aborted\b|terminated$|segmentation fault|keyboardinterrupt)"
)


def error_lines(output: str) -> list[str]:
    """In their order. None if the output says no more than that something failed."""
    lines = _telling(output)
    chosen = _reports(lines)
    if not chosen and len(lines) <= _SHORT_OUTPUT_LINES:
        return [line.strip() for line in lines if not _GOOD_NEWS.search(line)]
    if len(chosen) > MOST_LINES:  # Some tools lead with the cause, and others end with it.
        chosen = [*chosen[:2], *chosen[2 - MOST_LINES :]]
    chosen += [line for line in _complaints(lines) if line not in chosen]
    return [line.strip() for line in lines if line in chosen[:MOST_LINES]]


def error_of(command: Command, output: str) -> list[str]:
    """The same, but if the command prints files, no line that could be one of theirs."""
    if not command.shows_files:
        return error_lines(output)
    if command.work:
        return [line.strip() for line in _reports(_telling(output))[-MOST_LINES:]]
    own = tuple(f"{part.words[0]}: " for part in command.parts)
    return [line for line in error_lines(output) if line.startswith(own)]


def reports_an_error(output: str) -> bool:
    return bool(_reports(_telling(output)))


def may_have_failed(output: str) -> bool:
    """For when the exit status is not known."""
    lines = _telling(output)
    return bool(_reports(lines) or _complaints(lines))


def is_report(line: str) -> bool:
    return bool(_REPORT.match(_STAMP.sub("", line.strip())))


def ends_of(output: str) -> str:
    """All that is read of it."""
    if len(output) <= 2 * _END_CHARS:
        return output
    head, tail = output[:_END_CHARS], output[-_END_CHARS:]
    return head.rpartition("\n")[0] + "\n" + tail.partition("\n")[2]


def _telling(output: str) -> list[str]:
    lines = dict.fromkeys(map(_shortened, _COLOUR.sub("", ends_of(output)).splitlines()))
    return [
        line
        for line in lines
        if not (_BOILERPLATE.match(bare := line.strip()) or _SOURCE_OR_DIFF.match(bare))
    ]


def _shortened(line: str) -> str:
    """Between words: half of a secret would not be recognised as one."""
    if len(line) <= _LINE_CHARS:
        return line.rstrip()
    return line[:_LINE_CHARS].rpartition(" ")[0].rstrip()


def _reports(lines: list[str]) -> list[str]:
    """With the next line, where one ends in a colon or the next is marked as its cause."""
    return [
        line
        for before, line in pairwise(["", *lines])
        if is_report(line)
        or (before.endswith(":") and (is_report(before) or before == "Caused by:"))
        or (line.startswith("> ") and is_report(before))
    ]


def _complaints(lines: list[str]) -> list[str]:
    """An indented line is more often an excerpt of the source."""
    return [
        line
        for line in lines
        if (not line[0].isspace() or _INDENTED_COMPLAINT.match(line))
        and _COMPLAINT.search(line)
        and not _GOOD_NEWS.search(line)
    ]
