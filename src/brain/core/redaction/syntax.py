"""Secrets known by their place in a URL, a header, an SQL statement or a password file."""

from collections.abc import Iterator

from brain.core.redaction.rules import (
    MARKER,
    Secret,
    at_cues,
    matching,
    preceded,
    regex,
)
from brain.core.redaction.values import is_mixed, is_placeholder

# postgres://app:SECRET@db/shop
_URL_PASSWORD = (
    rf"://(?:{MARKER}|[^\s:/?#\[\"'<>]{{0,256}}+):"
    r"(?!\d{1,5}[/?,])"  # A port.
    r"((?:(?!://)[!#-&(-?A-~]){1,4096}+"
    # A password may itself hold an @, so it runs on until something reads as a host.
    r"(?:@(?![\w-]++[.:][\w.:-]*+[/?,])(?:(?!://)[!#-&(-?A-~]){0,256}+(?=@)){0,20}+)@"
)

_CREDENTIAL = r"(?![a-z-]{1,15}\.?(?![\w.~+/=-]))([\w.~+/-]++=*)"  # Anything but a plain word.
_WITH_DIGIT = r"(?=[\w.~+/-]{16})(?=[a-z_.~+/-]{0,64}\d)"
_AUTHORIZATION = "|".join(
    [
        # Authorization: Basic SECRET
        r"authorization\\?[\"']?\]?[ \t]{0,8}[:=,：][ \t]{0,8}\\?[\"']?"
        r"(?:bearer|basic|token|bot|api-?key|negotiate|ntlm) {1,8}(?=[\w.~+/=-]{8})",
        rf"authorization[\"']?: {{0,8}}[\"']?{_WITH_DIGIT}",  # Authorization: SECRET
        rf"bearer {{1,8}}{_WITH_DIGIT}",  # Bearer SECRET
    ]
)

# 'it''s', N'text', "text", $$text$$, and \'text\' within another string
_SQL_STRING = (
    r"(?:[EN]?'((?:[^'\n\\]|''|\\.){1,256}+)'|\"([^\"\n]{1,256}+)\""
    r"|\$\$([^\n]{1,256}?)\$\$|\\['\"]([^\n\\]{1,256}+)\\['\"])"
)
# IDENTIFIED BY 'SECRET', IDENTIFIED WITH plugin BY 'SECRET', and Oracle's IDENTIFIED BY SECRET
_IDENTIFIED_BY = (
    r"(?i:identified\s{1,40}(?:(?:with|via) '?\w{1,40}'?\s{1,40})?(?:by|as|using)\s{1,40}"
    rf"(?:password[ (]|values )?)(?:{_SQL_STRING}|(?!(?i:random|password)\b)([\w#$!@]{{3,128}}+))"
)
# PASSWORD 'SECRET', PASSWORD = 'SECRET', PASSWORD('SECRET'), SET PASSWORD FOR app = 'SECRET'
_SQL_PASSWORD = rf"(?i:password(?: for \S{{1,100}} ?=)?\s{{0,40}}(?:[=(] ?)?){_SQL_STRING}"
_ABOUT_ACCOUNT = (
    r"(?i:\b(?:(?:create|alter)\s+(?:user|role|login|group|server)|grant\s[^;]*\sto)\s[^;]*)"
    r"|\b(?:WITH|SET|ENCRYPTED|LOGIN)\s+|\b(?i:set password (?:for \S+ )?= ?)"
)

_NETRC_FIELD = r"(?:login|account|port)\s+\S+\s+"
_NETRC_ENTRY = (
    rf"\b(?:machine\s+\S+|default)\s+(?:{_NETRC_FIELD}){{1,3}}"  # machine HOST login NAME
    r"|\bmachine\s+\S+\.\S+\s+"  # machine db.example.com
    r"|(?m:^)[ \t]*login[ \t]+\S+[ \t\r]*\n\s*"  # login NAME, on a line of its own
)
_NETRC_PASSWORD = r"password\s{1,40}(?:\"([^\"\n]{1,256}+)\"|((?:(?!\\n)[!#-&(-_a-~]){1,256}+))"

# host:5432:database:user:SECRET, from the first colon on. A star stands for any value.
_PGPASS = (
    r":(\d{4,5}|\*):(?:[A-Za-z_][\w.-]{0,62}|\*):(?:[A-Za-z_][\w.@-]{0,62}|\*):"
    r"((?:(?!\\n)[!#-&(-_a-~]){1,256}+)"
)
_PGPASS_HOST = r"(?:(?<![!#-&)-<?-_a-~])|(?<=\\n))(?:[\w.-]+|\*|/[\w/]+)"


def _secret(text: str, span: tuple[int, int]) -> Iterator[Secret]:
    if not is_placeholder(text[slice(*span)]):
        yield Secret(*span, "password")


def _in_sql(pattern: str, text: str, at: int) -> Iterator[Secret]:
    match = regex(rf"\b{pattern}").match(text, at)
    if not match or not match.lastindex:
        return
    is_bare = match.end() == match.end(match.lastindex)
    shouted = text.startswith(("IDENTIFIED", "PASSWORD '"), at) and not is_bare
    # In "... PASSWORD '" + name + "'", the quotes hold code.
    is_code = regex(r"[\"']? ?(?:[+.,]|\|\|) |[\"']\+").match(match[match.lastindex])
    if not is_code and (shouted or preceded(text, at, _ABOUT_ACCOUNT, 300)):
        yield from _secret(text, match.span(match.lastindex))


def _in_netrc(text: str, at: int) -> Iterator[Secret]:
    match = regex(_NETRC_PASSWORD).match(text, at)
    if not match or not match.lastindex:
        return
    login_follows = regex(r"\s{1,40}login\s").match(text, match.end())
    if preceded(text, at, r"\bmachine\s+\S+\s+" if login_follows else _NETRC_ENTRY, 200) or (
        login_follows and preceded(text, at, _NETRC_ENTRY, 200)
    ):
        yield from _secret(text, match.span(match.lastindex))


def _in_pgpass(text: str, at: int) -> Iterator[Secret]:
    match = regex(_PGPASS).match(text, at)
    if not match or not preceded(text, at, _PGPASS_HOST, 260):
        return
    # With an unusual port, it may be an IPv6 address, or a line such as a.py:1204:note:unused:x.
    is_address = regex(r"(?i)(?::[0-9a-f]{1,4}){3}:").match(match[0])
    if regex(r"\*|\d?[56]4\d\d").fullmatch(match[1]) or (is_mixed(match[2]) and not is_address):
        yield from _secret(text, match.span(2))


RULES = [
    *matching("url-password", "://", _URL_PASSWORD, is_placeholder),
    *matching(
        "authorization",
        "authorization bearer",
        f"(?i:{_AUTHORIZATION}){_CREDENTIAL}",
        is_placeholder,
    ),
    *at_cues("identified", lambda text, at: _in_sql(_IDENTIFIED_BY, text, at)),
    *at_cues("password", lambda text, at: _in_sql(_SQL_PASSWORD, text, at)),
    *at_cues("password", _in_netrc),
    *at_cues(":", _in_pgpass),
]
