"""The ways in which code, configuration and prose tie a value to its name."""

from enum import IntEnum
from typing import NamedTuple

from brain.core.redaction.rules import preceded, regex


class Odds(IntEnum):
    """How likely the syntax alone makes it that a value is the secret itself."""

    LOW = 0
    """Only random characters count."""
    EVEN = 1
    """A value with a digit or a symbol counts too."""
    GOOD = 2
    """A plain word counts too, if it is called a password."""
    HIGH = 3
    """A plain word counts."""


class Value(NamedTuple):
    start: int
    end: int
    odds: Odds
    is_literal: bool
    """Whether quotes or markup enclose it. If not, it may be code, and only its start is given."""


_GLANCE_CHARS = 100
# "text", b'text', \"text\" within another string, and Chinese quotes
_QUOTED = (
    r"(?:[brBRLN@]|u8?)?(\"{3}|'{3}|\\?[\"'`])((?:(?!\1)(?:\\.|[^\n\\])){1,4096}+)\1"
    r"|([“‘「])([^\n“‘「”’」]{1,256}+)[”’」]"
)
# An unquoted value. It stops before the next parameter of a query or connection string.
_WORD = r"(?:[\w=]++|(?![&;,]\w[\w ]{0,30}=|\\[nr\"]|</)[!#-&(-_a-~\xa1-\u04ff])++"
_LINE = r"(?:(?! #|\\n)[^\r\n]){1,200}+(?=[ \t]*(?:[\r\n#]|\\n|\Z))"
_ELEMENT_TEXT = r"[^<\r\n]{1,4096}?(?=\s{0,80}(?:\]\]>)?</)"


class _Form(NamedTuple):
    link: str
    """What stands between the name and the value."""
    odds: Odds
    before: str = ""
    """What must stand before the name."""
    bare: str | None = _WORD
    """The value if it has no quotes, or None if it must have them."""


_QUOTE = r"(?:\\?[\"'])?"
_CLOSED = r"(?:\\?[\"']\]?|`|\*\*)?"  # "name", config["name"], `name`, **name**
_GAP = r"[ \t]{0,40}+"
_BREAK = r"(?:\s|\\n){0,80}+"
_COMMENT = r"(?: {1,20}#[^\r\n]{0,100})?"
_LINE_START = r"(?:\A|\n)[ \t-]*+"
_ENDS_LINE = r"(?=\S{1,200}+(?<![,;]) {0,40}(?:[\r\n#]|\Z))"
_NAME_IS = rf"(?i:name|key){_QUOTE} ?[:=] ?{_QUOTE}"
_VALUE_IS = rf"{_QUOTE}(?i:(?:parameter)?value){_QUOTE}{_GAP}[:=]{_GAP}"
_IN_TYPE = r"&'static |\[[^\[\]\n]{0,60}\]|[\w&.:|?<>\[\] ]|,(?! ?\w{1,30} ?[:=])"
_TYPE = "|".join(
    [
        rf"\??: ?(?>{_IN_TYPE}){{1,60}}+",  # Python, TypeScript, Rust, Kotlin, Swift
        r" (?:\*?string|\[\]byte|As String)",  # Go, Visual Basic
        r"\[\w{0,20}\]",  # C
    ]
)
# SecretStr("…"), String::from("…"), []byte("…"), Field(default="…")
_WRAPPER = (
    r"(?:(?:Secret\w{0,6}(?:::new|::from)?|String::from|new String|Some|\[\]byte|Field)"
    r"\((?:default=)?)?"
)
_SIGN = r"(?::=|\?=|=>|=(?!=)|:(?!:)|：|＝|(?:设置|设|改)?[是为成][:：]?)"

# The first form that fits decides.
_FORMS = (
    # <password>SECRET</password>
    _Form(
        rf"(?: [^<>]{{0,100}})?>{_BREAK}(?:<!\[CDATA\[)?", Odds.HIGH, r"<(?:\w+:)?", _ELEMENT_TEXT
    ),
    # <entry key="password">SECRET</entry>
    _Form(
        rf"[\"']>{_BREAK}(?:<value>)?", Odds.HIGH, rf"<(?!label|a )\w+ {_NAME_IS}", _ELEMENT_TEXT
    ),
    # <name>password</name><value>SECRET</value>
    _Form(rf"</(?i:name|key)>{_BREAK}<(?i:value|string)>", Odds.HIGH, bare=_ELEMENT_TEXT),
    # <add key="password" value="SECRET"/>
    _Form(
        rf"\\?[\"'](?:\s+\w+=\"[^\"]{{0,40}}\"){{0,3}}{_BREAK}{_VALUE_IS}",
        Odds.HIGH,
        _NAME_IS,
        None,
    ),
    # - name: DB_PASSWORD
    #   value: SECRET
    _Form(
        rf"{_QUOTE}{_COMMENT}(?=\r?\n|\\n){_BREAK}{_VALUE_IS}(?:[|>]-?\r?\n{_GAP})?",
        Odds.HIGH,
        _NAME_IS,
        _LINE,
    ),
    # {"name": "DB_PASSWORD", "value": "SECRET"}
    _Form(rf"{_QUOTE},?{_BREAK}{_VALUE_IS}", Odds.HIGH, _NAME_IS),
    # ENV DB_PASSWORD SECRET
    _Form(
        rf"[ \t]{{1,40}}+(?:(?=[\"'])|{_ENDS_LINE})",
        Odds.HIGH,
        rf"{_LINE_START}(?i:ENV|ARG|SetEnv)[ \t]+",
    ),
    # ENV DB_PASSWORD SECRET, amid other text
    _Form(r"[ \t]{1,40}+(?!=)", Odds.EVEN, r"\b(?:ENV|ARG)[ \t]+"),
    # #define PASSWORD "SECRET"
    _Form(r"[ \t]{1,40}+", Odds.GOOD, r"#define[ \t]+", None),
    # --password=SECRET, ARG password=SECRET
    _Form("=(?!=)", Odds.HIGH, r"(?<![\w-])--|\b(?:ENV|ARG|export)[ \t]+"),
    # --password SECRET
    _Form(r"(?: |[\"'], ?(?=[\"']))(?![\"']?-)", Odds.EVEN, r"(?<![\w-])--"),
    # DB_PASSWORD=SECRET
    _Form(r"(?<=[A-Z\d])=(?![=\s])", Odds.HIGH),
    # db.password=SECRET, on a line of its own
    _Form(rf"=(?!=){_ENDS_LINE}", Odds.GOOD, r"\A|\n"),
    # password: str = "SECRET"
    _Form(rf"(?:{_TYPE}){_GAP}={_GAP}{_WRAPPER}", Odds.GOOD, bare=None),
    # password = "SECRET"
    _Form(rf"{_CLOSED}{_GAP}{_SIGN}{_GAP}{_WRAPPER}(?!`)", Odds.GOOD, bare=None),
    # password: SECRET, on a line of its own
    _Form(rf":{_GAP}(?![|>]-?\s){_ENDS_LINE}", Odds.GOOD, _LINE_START),
    # password: |
    #   SECRET
    _Form(rf": [|>]-?\r?\n{_GAP}{_ENDS_LINE}", Odds.GOOD),
    # The password is:
    # SECRET
    _Form(rf"(?:[:：]| is:?){_GAP}\r?\n{_GAP}{_ENDS_LINE}(?!\S{{1,99}}[:=])", Odds.EVEN),
    # Password: SECRET, 密码是 SECRET
    _Form(rf"{_CLOSED}{_GAP}{_SIGN}(?:\*\*(?= ))?{_GAP}", Odds.EVEN),
    # The password is SECRET
    _Form(rf"{_CLOSED}[ \n](?:is|was)(?: now)?:? ", Odds.EVEN),
    # getenv("DB_PASSWORD", "SECRET")
    _Form(
        r"[\"'], ?(?:default=)?", Odds.EVEN, r"(?i:env|environ\.\w+|property|define)\([\"']", None
    ),
    # env.DB_PASSWORD || "SECRET"
    _Form(r"(?:[\"'][)\]])? (?:\|\||\?\?|or) ", Odds.EVEN, bare=None),
    # setPassword("SECRET")
    _Form(r"(?i:(?<=setpassword)|(?<=set_password)|(?<=setapikey))\(", Odds.EVEN, bare=None),
    # The password for staging is SECRET
    _Form(
        r"(?: (?:for|of|on|in|to)(?: [\w.@-]{1,30}){1,4}?| \([\w ]{1,30}\))(?::| is:?) ", Odds.EVEN
    ),
    # 密码 SECRET
    _Form(r"(?<![\0-~]) ", Odds.EVEN),
    # with password SECRET, unless that is a commit, a UUID or code
    _Form(
        rf"(?: (?:to )?|\n{_ENDS_LINE}(?![a-z]{{3,20}}-))(?![a-z]{{1,20}}[ .,])"
        r"(?![0-9a-f-]{7,40}\b|\S{0,99}[=(\[<:])",
        Odds.LOW,
    ),
)

# The value may also come first: {"value": "SECRET", "name": "DB_PASSWORD"}, and so in YAML and XML.
_VALUE_THEN_NAME = (
    rf"{_VALUE_IS}(?:\"([^\"\n]+)\"|'([^'\n]+)'|([^\s\"',]+)),?\s*+{_QUOTE}{_NAME_IS}"
)


def value_after(text: str, name_start: int, name_end: int) -> Value | None:
    for form in _FORMS:
        link = regex(form.link).match(text, name_end)
        if not link or (form.before and not preceded(text, name_start, form.before, 60)):
            continue
        start = link.end()
        if quoted := regex(_QUOTED).match(text, start):
            return Value(*quoted.span(quoted.lastindex or 0), form.odds, is_literal=True)
        if form.bare == _WORD:
            start += text.startswith(('"', "'"), start)  # A quote that is never closed.
            # A glance keeps a chain of harmless names from being read to its end once for each.
            end = word_end(text, start, start + _GLANCE_CHARS)
            return Value(start, end, form.odds, is_literal=False) if end > start else None
        if form.bare and (whole := regex(form.bare).match(text, start)):
            return Value(start, start + len(whole[0].rstrip()), form.odds, is_literal=True)
    return None


def value_before(text: str, name_start: int) -> Value | None:
    earliest = max(0, name_start - 300)
    if text.find("value", earliest, name_start) < 0 or not preceded(text, name_start, _NAME_IS, 12):
        return None
    pair = preceded(text, name_start, _VALUE_THEN_NAME, 300)
    return Value(*pair.span(pair.lastindex or 0), Odds.HIGH, is_literal=True) if pair else None


def word_end(text: str, start: int, stop: int) -> int:
    """Where an unquoted value ends, less the punctuation of the sentence or code around it."""
    match = regex(_WORD).match(text, start, stop)
    word = match[0].rstrip(".,;:)}") if match else ""
    return start + len(word if "[" in word else word.rstrip("]"))
