"""Rewrites a claim so that numbers, bans and switches are each said in one way."""

import re
import unicodedata

_REASON = re.compile(
    r"\b(?:because|since|so that|due to)\b|, (?:as|so|which) |; it |因为|由于|以便", re.I
)
_STATEMENT_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.;]\s|[。；\n]| [-–—] ")
_FORMER_VALUE = re.compile(r",? (?:not|instead of|rather than|up from|down from) \d+ ?\w*")
_AT_MOST = re.compile(
    r"\b(?:(?:no|not) (?:more|longer|larger) than|(?:not|never) exceed)\b"
    r"|不[得能]?(?:超过|[高大多]于)",
    re.I,
)
_AT_LEAST = re.compile(r"\b(?:no|not) (?:less|fewer) than\b|不[得能]?[低小少]于", re.I)
_SETTING = re.compile(r"\bset |\bchanged? (?=to )|(?:设置?|改|调整)(?=[为成到])", re.I)
_SPELT = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_SPELT_NUMBER = re.compile(rf"(?<!no )\b({'|'.join(_SPELT)})\b(?!-)", re.I)
_DIGITS = {digit: at for at, digit in enumerate("零一二三四五六七八九")} | {"两": 2}
_CHINESE_NUMBER = re.compile(
    r"(?<![统唯周期第])([一二两三四五六七八九十]{1,3})(?=天|秒|分钟|小时|次|人|周|个月|个空格|点)"
)
_PERIODS = {"hourly": "hour", "daily": "day", "nightly": "day", "night": "day", "weekly": "week"}
_PERIODS |= {"monthly": "month"}
_PERIOD = re.compile(
    r"\b(?:(hourly|daily|nightly|weekly|monthly)|every (hour|day|night|week|month))\b", re.I
)
_SWITCH = re.compile(r"\b(?:is|are|stays?) (?:turned )?(on|off)(?= by\b| in\b| for\b|\W*$)", re.I)
_LIVES = re.compile(r"\blives?(?= (?:in|on|at|for|under)\b)", re.I)  # Not the live site.
_BAN = re.compile(
    r"([^.;,]+?) (?:is|are) (?:forbidden|banned|prohibited|not allowed|not permitted)\b", re.I
)
_PERMISSION = re.compile(r"\b(?:is|are) (?:allowed|permitted)\b|(?<!不)(?:允许|可以)", re.I)
_NEGATION = re.compile(
    r"\b(?:cannot|nobody|no one|no longer|(?:not|never) (?:in|at)"
    r"|(?:is|are|can|wo|should|must|does|do)n?['’]t)\b"
    r"|不能|不可以|不允许|不得|不准|严禁|永远不要?|从不|绝不|没有|无需",
    re.I,
)


def plainly(text: str) -> str:
    """Without its reason, which is no part of what it claims."""
    text = _REASON.split(unicodedata.normalize("NFKC", text))[0] or text
    text = _SPELT_NUMBER.sub(lambda m: str(_SPELT.index(m[1].lower()) + 1), text)
    text = _CHINESE_NUMBER.sub(lambda m: f" {_chinese_number(m[1])} ", text)
    text = _SETTING.sub("", _FORMER_VALUE.sub("", text))
    text = _AT_LEAST.sub(" at least ", _AT_MOST.sub(" at most ", text))
    text = _PERIOD.sub(_as_interval, text)
    text = _SWITCH.sub(lambda m: "enabled" if m[1].lower() == "on" else "disabled", text)
    text = _LIVES.sub("kept", text)
    text = ";".join(_as_ban(clause) for clause in text.split(";"))
    return _NEGATION.sub(" not ", _PERMISSION.sub(" ", text))


def first_statement(text: str) -> str:
    """A decision starts with what was decided, and goes on to reasons and details."""
    return _STATEMENT_END.split(text.strip(), maxsplit=1)[0] or text


def _chinese_number(written: str) -> int:
    tens, ten, ones = written.rpartition("十")
    return (10 * _DIGITS.get(tens, 1) if ten else 0) + _DIGITS.get(ones, 0)


def _as_interval(period: re.Match[str]) -> str:
    word = (period[1] or period[2]).lower()
    return f"every 1 {_PERIODS.get(word, word)}"


def _as_ban(clause: str) -> str:
    """Makes "never X" of "X is forbidden"."""
    ban = _BAN.match(clause)
    return f"never {ban[1]}{clause[ban.end() :]}" if ban else clause
