"""Secrets known only by the name that they are given, such as `DB_PASSWORD` or `apiKey`."""

from collections.abc import Iterator
from enum import Enum, auto
from string import ascii_letters, digits

from brain.core.redaction import values
from brain.core.redaction.forms import Odds, Value, value_after, value_before, word_end
from brain.core.redaction.rules import Secret, at_cues, regex


class _Label(Enum):
    PASSWORD = auto()
    """Chosen by a person, so it may be any word."""
    CREDENTIAL = auto()
    """`api_key`, `client_secret`: always a secret, and rarely short."""
    AMBIGUOUS = auto()
    """`token`, `secret`: also the name of much that is no secret, such as a lexer's token."""
    KEY = auto()
    """`S3_KEY`, `auth`: more often than not something else."""


_CUES = "pass pwd secret token key auth credential 密 口令 令牌 秘钥 私钥"
_LAST_WORD = (
    r"(?i)(?:pass(?:word|wd|phrase)?|pwd|secret|token|key(?:_base|-data)?|auth|credentials?"
    r"|密[码碼钥鑰]|口令|令牌|[秘私]钥)"
    r"(?:[_-](?:prod|production|staging|dev|test|live|old|new|value|\d\d?))?(?![a-z0-9_])"
    r"(?![^\0-\x7f设改是为成：＝])"  # In Chinese, the sentence goes on with no value.
)
_NAME_CHARS = ascii_letters + digits + "_.-"
# The first pattern that ends a name says what it names.
_NAMES = (
    (
        None,
        r"(?:page|next|lease|fencing|continuation|cancel(?:lation)?|[be]os|pad|unk|sep|cls|mask|max"
        r"|public|primary|foreign|cache|sort|partition|idempotency|object|routing|gpg|publickey)"
        r"[ _-]?(?:token|key)|(?:first|second|last|next|single|num|render|forward)[_-]?pass"
        r"|\[REDACTED:[a-z-]*",
    ),
    (
        _Label.PASSWORD,
        r"pass(?:word|wd|phrase)|[_.-]pwd|\bpwd|(?:\w[_.]|require)pass|(?-i:[a-z]P(?:ass|wd))"
        r"|(?:db|smtp|mail|ftp|admin|root|user)-?pass|(?-i:SSHPASS)|masterauth|密[码碼]|口令",
    ),
    (
        _Label.CREDENTIAL,
        r"(?:api|app|access|account|auth|secret|private|signing|encryption|master|license|client"
        r"|subscription)"
        r"[ _-]?(?:key(?:_base|-data)?|secret|token)|(?-i:SECRET)"
        r"|(?:jwt|webhook)[ _-]?secret"
        r"|(?:refresh|bearer|bot|session)[ _-]?token|密[钥鑰]|令牌|[秘私]钥",
    ),
    (_Label.AMBIGUOUS, r"secret|token"),
    (_Label.KEY, r"(?-i:_KEY)|(?:\b|_)auth|credentials?|\bpass"),
)
_GLANCE_CHARS = 100


def _find(text: str, at: int) -> Iterator[Secret]:
    if not (word := regex(_LAST_WORD).match(text, at)):
        return
    lead = text[max(0, at - _GLANCE_CHARS) : at]
    # The dashes of a flag are no part of its name.
    name = lead[len(lead.rstrip(_NAME_CHARS)) :].lstrip("-") + word[0]
    start = word.end() - len(name)
    following, preceding = value_after(text, start, word.end()), value_before(text, start)
    if not (following or preceding) or not (label := _label_of(lead[-24:], word[0])):
        return
    for value in filter(None, [following, preceding]):
        if span := _secret_in(text, value, name, label):
            yield Secret(*span, "password" if label is _Label.PASSWORD else "secret")


def _label_of(lead: str, last_word: str) -> _Label | None:
    name = lead + regex(r"(?i)[_-](?!base|data)\w+\Z").sub("", last_word)  # Less a suffix: _PROD
    return next((label for label, end in _NAMES if regex(rf"(?i)(?:{end})\Z").search(name)), None)


def _secret_in(text: str, value: Value, name: str, label: _Label) -> tuple[int, int] | None:
    start, end, odds = value.start, value.end, value.odds
    found = text[start:end]
    if odds is Odds.GOOD:
        is_constant = label is _Label.CREDENTIAL and name.isupper()
        odds = Odds.HIGH if label is _Label.PASSWORD or is_constant else Odds.EVEN
    if not _is_secret(found, label, odds):
        return None
    if value.is_literal:
        return None if _repeats(name, found) else (start, end)
    if odds <= Odds.EVEN and values.is_reference(found):
        return None
    if values.is_code(text[start : start + 2 * _GLANCE_CHARS].partition("\n")[0]):
        return None
    return start, word_end(text, start, len(text))


def _repeats(name: str, value: str) -> bool:
    """As in `RESET_PASSWORD = "reset-password"`."""
    plain_name, plain_value = (regex(r"[ _.-]").sub("", text).lower() for text in (name, value))
    return not (value.isalpha() and value.islower()) and plain_name.endswith(plain_value)


def _is_secret(value: str, label: _Label, odds: Odds) -> bool:
    if len(value) < (4 if label is _Label.PASSWORD else 8) or values.is_harmless(value):
        return False
    if " " in value or value[0] > "\u04ff":  # Several words, or Chinese.
        return odds is Odds.HIGH and label is _Label.PASSWORD and not values.is_sentence(value)
    if odds is Odds.LOW or label is _Label.KEY:
        return values.is_generated(value)
    if label is not _Label.PASSWORD and value.isdigit():
        return len(value) >= 16
    if odds is Odds.HIGH:
        return True
    return (len(value) >= 6 and values.is_mixed(value)) or values.is_jumbled(value)


RULES = at_cues(_CUES, _find)
