"""Passwords on command lines, where only the program says what a short option means.

Long options such as `--password` name their value, so `labels` finds them.
"""

from collections.abc import Iterator

from brain.core.redaction.rules import WORD_START, Rule, Secret, preceded, regex
from brain.core.redaction.values import is_placeholder

_SPACE = r"(?:[\"'],\s{0,20}|\s{1,20}|[ ]\\\r?\n\s{0,20})"  # Also as in ["curl", "-u", "a:b"].
_WORD = r"(?:(?!\\n|[;,.)]*+(?:[\s\"'`]|\Z))[!#-&(-_a-~]){1,256}+"
_VALUE = rf"(?:'([^'\n]{{1,256}}+)'|\"([^\"\n]{{1,256}}+)\"|(?!-)({_WORD}))"
# One step on the way to the option: a quoted argument, a continued line, or a character that
# does not end the command.
_STEP = (
    r"(?>(?<= )'[^']{0,500}+'(?!,)|(?<= )\"[^\"\n]{0,500}+\"(?!,)|\\\r?\n|,\n|\n(?=-)"
    r"|(?! \| |&&|; )[^\n`])"
)


def _option(names: str) -> str:
    return rf"(?:{names})(?:=|{_SPACE})?+{_VALUE}"


def _user_option(names: str, separator: str = ":") -> str:
    """An option whose value is a user's name, a separator and the password."""
    user = rf"(?!\[REDACTED)[^\s'\"{separator}]{{0,100}}+{separator}"
    quoted = rf"'{user}([^'\n]{{1,256}}+)'|\"{user}([^\"\n]{{1,256}}+)\""
    return rf"(?:{names})(?:=|{_SPACE})?+(?:{quoted}|(?!\d+:\d+\b){user}(?!//){_VALUE})"


_MYSQL = (
    r"-p(?!\d+:\d|(?:rint0?|rune|erm|ath|assword)\b)"  # Not Docker's ports, nor `find`'s options.
    # After a space comes the database's name, unless it could only be a password.
    rf"(?: (?=\S{{0,40}}[A-Z])(?=\S{{0,40}}\d))?{_VALUE}"
)
_HTPASSWD_USER = r"(?:\w{0,4}n\w{0,4}|\w{1,5} [^\s-]\S{0,99}) \S{1,99}"  # -n takes no file.
_CLIENTS = ("docker", "podman", "nerdctl", "buildah", "skopeo", "registry", "az", "oc", "cf")
_AFTER_CLIENT = "(?:" + "|".join(rf"(?<=\b{client} login)" for client in _CLIENTS) + ")"

# Cue, the rest of the program's name, and the option.
_PROGRAMS = (
    ("curl", "", _user_option("--user|--proxy-user|-[a-zA-Z]{0,4}?[uU]")),  # curl -u me:SECRET
    ("curl", "", r"(?:--user|-u) ?[\"']?([\w-]{20,256}):(?![^\s\"'])"),  # curl -u SECRET:
    ("http", "s?(?= -)", _user_option("--auth|-a")),  # http -a me:SECRET
    ("lftp", "", _user_option("-u", ",")),  # lftp -u me,SECRET
    ("smbclient", "", _user_option("--user|-U", "%")),  # smbclient -U me%SECRET
    ("mysql", "[a-z_]{0,12}", _MYSQL),  # mysqldump -pSECRET
    ("mariadb", "[a-z-]{0,12}", _MYSQL),
    ("sshpass", "(?=.{1,5}-p)", _option("-p")),  # sshpass -p SECRET
    ("login", _AFTER_CLIENT, _option(r"-p(?![a-z]| \d+(?::\d+)?\s)")),  # docker login -p SECRET
    ("mongo", "(?:sh|dump|restore|export|import)?", _option(r"-p(?![a-z]| ?\d+:\d)")),
    ("redis-cli", "", _option("-a|--pass(?!w)")),  # redis-cli -a SECRET
    ("valkey-cli", "", _option("-a|--pass(?!w)")),
    ("sqlcmd", "", _option("-P")),  # sqlcmd -P SECRET
    ("mosquitto_", "[ps]ub", _option("-P")),
    ("ipmitool", "", _option("-P")),
    ("zip", "", _option("-P")),
    ("unzip", "", _option("-P")),
    ("7z", "a?", rf"-p{_VALUE}"),  # 7z x -pSECRET
    ("ldap", "(?:search|add|modify|delete|whoami|passwd)", _option("-w")),  # ldapadd -w SECRET
    ("keytool", "", _option("-(?:src|dest)?storepass(?![:w])")),  # keytool -storepass SECRET
    ("keytool", "", _option("-(?:src|dest)?keypass(?![:w])")),
    ("openssl", "", rf"-pass(?:in|out|word)? pass:{_VALUE}"),  # openssl -passin pass:SECRET
    ("htpasswd", "", rf"-(?=\w{{0,4}}b){_HTPASSWD_USER} {_VALUE}"),  # htpasswd -b file me SECRET
)
# What reads a password from a pipe, and how the `echo` before it holds the password.
_PIPED = (
    ("--password-stdin", _VALUE),  # echo SECRET | docker login --password-stdin
    ("chpasswd", _user_option("")),  # echo me:SECRET | chpasswd
)


def may_hold_command(text: str) -> bool:
    """Most texts have no option and no pipe, and are spared all these rules."""
    return "|" in text or ("-" in text and bool(regex(r"-(?<=[\s\"']-)").search(text)))


def _on_command_line(cue: str, rest_of_name: str, option: str) -> Rule:
    program = rf"{WORD_START}{cue}{rest_of_name}(?:\.exe)?(?=[\s\"'])"
    # The search ends at the program's next mention, where it starts anew.
    pattern = rf"{program}(?:(?!{program}){_STEP}){{0,500}}?(?<=[\s\"']){option}"

    def find(text: str, at: int) -> Iterator[Secret]:
        match = regex(pattern).match(text, at)
        if match and match.lastindex and not is_placeholder(match[match.lastindex]):
            yield Secret(*match.span(match.lastindex), "password")

    return cue, find


def _piped(cue: str, echoed: str) -> Rule:
    def find(text: str, at: int) -> Iterator[Secret]:
        match = preceded(text, at, rf"\becho (?:-n )?{echoed} ?\|[^|\n]*", 300)
        if match and match.lastindex and not is_placeholder(match[match.lastindex]):
            yield Secret(*match.span(match.lastindex), "password")

    return cue, find


RULES = [*(_on_command_line(*row) for row in _PROGRAMS), *(_piped(*row) for row in _PIPED)]
