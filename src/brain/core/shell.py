"""Reads a shell command far enough to say what it runs, where, and whether it only looks.

Hooks use it, so it needs the standard library only.
"""

import re
from functools import lru_cache
from typing import NamedTuple

_READ_CHARS = 4000
_HEREDOC = re.compile(r"""(?<!<)<<(?!<)-?[ \t]*\\?(["']?)([^\s"'<>;&|()]+)\1""")
_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(
    rf"""(?P<redirect>[\d&]?>>?&?[ \t]*(?:{_QUOTED}|[^\s;&|()'"])*)|(?P<join>&&|\|\||[;|&\n()])"""
    rf"""|(?P<word>(?:{_QUOTED}|\\.|[^\s;&|()>'"\\])+)""",
    re.DOTALL,
)
_STRING = re.compile(rf"""\\.|{_QUOTED}|["'].*\n.*""", re.DOTALL)
_DISCARDED = re.compile(r"[\d&]?>>?(?:&[\d-]|[ \t]*/dev/\w+)")
_ASSIGNMENT = re.compile(r"\w+=")
_LAUNCHER = re.compile(
    r"(?:sudo|env|time|nice|exec|npx|bunx|uvx|xvfb-run|timeout \S+|python[\d.]* -m"
    r"|(?:uv|poetry|pipenv|pdm|hatch) run|(?:bundle|pnpm|npm|yarn) exec|(?:ba)?sh|uv(?= pip))"
    r" (?=[^-])"
)
_SHOWS_FILES = re.compile(
    r"(?:cat|bat|tac|head|tail|less|more|nl|sed(?! -i)|awk|cut|sort|jq|yq|[ef]?grep|rg|ag|diff"
    r"|xxd|od|strings|base64|zcat|git (?:-C \S+ |--no-pager )*(?:diff|show|log|blame|grep))(?: |$)"
)
_LOOKS = re.compile(
    r"(?:cd|pushd|popd|pwd|ls|ll|tree|find(?!.* -(?:delete|exec))|fd|wc|uniq|tr|tee|stat|file|du|df"
    r"|which|type|command -v|whoami|id|uname|date|echo|printf|printenv|env|true|false|exit|test"
    r"|\[+|sleep|wait|ps|pgrep|lsof|ss|netstat|ping|set|brain|curl(?!.* -(?:o|O|X|d))"
    r"|git (?:status|remote -v|rev-parse|ls-files|branch$)|\S+ (?:\w+ )?(?:--version|--help)"
    r"|(?:pip3?|uv pip|npm|pnpm|yarn|docker(?: compose)?|kubectl|brew|systemctl)"
    r" (?:list|ls|show|freeze|view|info|why|ps|logs|images|inspect|get|describe|status))(?: |$)"
)


class Part(NamedTuple):
    """One program of a command line, with its arguments."""

    words: tuple[str, ...]
    """Without the variables and launchers in front, and with the program's bare name."""
    typed: tuple[str, ...]
    writes: bool
    """Whether its output goes to a file."""
    piped: bool
    """Whether its input is the output of the part before."""

    @property
    def shows_files(self) -> bool:
        return not (self.piped or self.writes) and bool(_SHOWS_FILES.match(" ".join(self.words)))

    @property
    def only_looks(self) -> bool:
        line = " ".join(self.words)
        return not self.writes and bool(_LOOKS.match(line) or _SHOWS_FILES.match(line))


class Command(NamedTuple):
    parts: tuple[Part, ...]
    hides_status: bool
    """As `pytest | tail` does: it may exit with 0 though its work failed."""
    ignores_failure: bool
    """As `pytest || true` does."""

    @property
    def work(self) -> tuple[Part, ...]:
        return tuple(part for part in self.parts if not part.only_looks)

    @property
    def shows_files(self) -> bool:
        return any(part.shows_files for part in self.parts)

    @property
    def folders(self) -> list[str]:
        """Those that it changes to, in order."""
        return [
            part.words[-1]
            for part in self.parts
            if part.words[0] in ("cd", "pushd") and len(part.words) > 1
        ]


@lru_cache(maxsize=256)
def parse(command: str) -> Command:
    """Give it what `without_contents` has left."""
    parts: list[Part] = []
    words: list[str] = []
    writes = piped = hides_status = False
    for token in _TOKEN.finditer(f"{command[:_READ_CHARS]}\n"):
        if token["word"]:
            words.append(token["word"].replace('"', "").replace("'", ""))
        elif token["redirect"]:
            writes = writes or not _DISCARDED.match(token["redirect"])
        else:
            if words:
                parts.append(Part(_program_and_arguments(words), tuple(words), writes, piped))
            hides_status |= token["join"] in "||;\n" and token.end() < len(command.rstrip())
            words, writes, piped = [], False, token["join"] == "|"
    return Command(tuple(parts), hides_status, "||" in command)


def _program_and_arguments(words: list[str]) -> tuple[str, ...]:
    while True:
        while len(words) > 1 and _ASSIGNMENT.match(words[0]):
            words = words[1:]
        words = [words[0].rpartition("/")[2], *words[1:]]
        launcher = _LAUNCHER.match(" ".join(words[:4]))
        if not (launcher and (rest := words[launcher[0].count(" ") :])):
            return tuple(words)
        words = rest


def without_contents(command: str) -> str:
    """Without the bodies of here-documents, and quoted text of several lines: those are files."""
    kept: list[str] = []
    awaited: list[str] = []
    for line in command.strip().split("\n"):
        if not awaited:
            kept.append(line)
            awaited = [found[2] for found in _HEREDOC.finditer(line)]
        elif line.strip() == awaited[0]:
            del awaited[0]
    return _STRING.sub(_one_line, "\n".join(kept).replace("\\\n", " "))


def _one_line(string: re.Match[str]) -> str:
    several = "\n" in string[0] or "\\n" in string[0][1:-3]
    return '"…"' if several else string[0]
