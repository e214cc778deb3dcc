"""Tells a secret from what often stands in its place: a placeholder, a path, a name or code."""

from brain.core.redaction.rules import regex

_JUDGED_CHARS = 200

_PLACEHOLDER = "|".join(
    [
        r"\[REDACTED|\[[A-Za-z _-]*\]?\Z",  # [password]
        r"\$(?:[{(]|env:|[A-Z_][A-Z0-9_]*\Z|[a-z_]+\Z|[a-z]+[A-Z][a-z]+\Z|\d\Z)",  # $DB_PASS
        r"<[^>]*(?:>|\Z)",  # <your key>
        r"[#@]?\{|.*\$?\{[A-Za-z_.]*\}",  # {{ secret }}, prefix-{name}
        r"%(?:\w+%|\()|(?:%[sdrLI]\W?)+\Z|@\w+@\Z",  # %PASS%, %s, @PASS@
        r".*\[[^\]]*(?:a-z|A-Z|0-9)",  # a pattern: [0-9a-f]+
        r"\W*\Z|.*(?:\.\.\.|…|\*\*\*)",  # ****, sk-...
        r"(?i:[\w.-]{0,16}x{4,}\Z|xxx\Z)",  # ghp_xxxx
        r"(?i:your(?![a-z]*\d)|(?:my|example)[_ -][a-z_ -]*\Z|.*[_-]here\Z)",  # your-api-key
        r"[A-Z]+\d?(?:_[A-Z]+\d?)+\Z",  # DB_PASSWORD
        r"(?i:pass|password|passwd|pwd|pw|token|api_?key|redacted)\Z",  # user:password
    ]
)
_PATH = "|".join(
    [
        r"(?:~|\.\.?)/|[A-Za-z]:\\|/[a-z_.-]+(?:/|\Z)|/Users/",  # ~/.ssh/id, /run/secrets/db
        r"[a-z][a-z0-9]*://|arn:aws",  # vault://db
        r"(?:[a-z][a-z_.-]{2,}\d{0,4}|v\d|\d{4})/[\w./=*:-]*\Z",  # reports/2026
        r"[\w./=-]+\.(?:pem|key|crt|der|p12|txt|jsonl?|ya?ml|xml|html|csv|env|log|sql|bin|gz|tar"
        r"|zip|pdf|docx?|xlsx?|png|jpe?g|svg|mp[34]|parquet|tfstate)\Z",  # q3report2026.pdf
        r"[\w.=-]+/[\w./=-]+\.[a-z][a-z0-9]{1,4}\Z",  # 9f86d081/photo.heic
    ]
)
_ORDINARY = "|".join(
    [
        r"true|false|yes|no|on|off|none|null|nil|undefined|empty|blank|unset|unknown|optional",
        r"todo|tbd|n/a|ok|hidden|wrong|same|invalid|incorrect|mandatory|default|reset|await|new",
        r"value|example|placeholder|[a-z]{3,}(?:ed|ing)",  # required, missing
        r"str|string\??|bytes|text|bool|boolean|number|varchar|object|u?int\d*(?:_t)?|float\d*",
        r"(?-i:[A-Z][A-Za-z\d]+(?:PrivateKey|Str|String|Bytes|Types?|Field|Input|Credentials))",
        r"(?-i:(?:[A-Z][a-z]+)+T)",  # Types, as above: SecretStr, AccessTokenT
        r"bcrypt|scrypt|argon2\w*|pbkdf2[\w-]*|md5|base64\w*|utf-?8|oauth2|ed25519|[hre]s\d{3}",
        r"(?:aes|rsa|sha)-?\d+[\w-]{0,12}|\w+-(?:hashed|encoded|encrypted|based)",
        r"\d{1,4}[- ]?(?:bits?|bytes?|char\w*|digits?|min\w*|hours?|days?)|\d{4}-\d\d-\d\d",
    ]
)
_REFERENCE = "|".join(
    [
        r"_*[a-z]+\d{0,3}(?:_[a-z]+\d{0,3})+",  # sha256_digest
        r"[a-z_]+\d?(?:\+[a-z_]+\d?)+",  # salt+raw
        r"[a-z]*(?i:password|pwd|token|secret|key)\d",  # newPassword2
        r"[A-Z]{2,6}-\d{1,5}|#\d{1,6}|v?\d{1,3}(?:\.\d{1,3})+",  # PROJ-1234, v2.3.1
        r"[\w./-]+\.(?:py|[jt]sx?|go|rs|java|kt|rb|md|sql|sh|toml)(?::\d+)*",  # auth2.py:42
        r"(?i:python|pip|sqlite|boto|auth|route|postgres|mysql|node|java|http|ipv|win)[\d.]{1,4}",
    ]
)
_SENTENCE = (
    r"(?i)[^\0-\u04ff]|\A | \Z|\b(?:the|is|are|be|must|to|of|for|not|in|see|enter|password)\b"
)
# deploy, Deploy, getUserById, HTTPServer, utf8, v2, 2026
_WORD = r"(?:[a-z]++|[A-Z]++[a-z]{2,}+|[A-Z]++|[A-Z][a-z])?+(?:[A-Z][a-z]{2,}+|Id|By|To|Of)*+\d*+"
_NAME = r"[A-Za-z_$][\w$]*+"
_MEMBER = r"(?:[?!]?\.|::|->)"


def is_placeholder(value: str) -> bool:
    return bool(regex(_PLACEHOLDER).match(value[:_JUDGED_CHARS]))


def is_harmless(value: str) -> bool:
    """A placeholder, a path, or a word that describes a secret, such as `required` or `bcrypt`."""
    value = value[:_JUDGED_CHARS]
    if is_placeholder(value) or regex(f"(?i:{_ORDINARY})").fullmatch(value):
        return True
    if not regex(_PATH).match(value):
        return False
    # Base64 has slashes too.
    return not (regex(r"(?=.*[A-Z])[A-Za-z0-9+/]{20,}=*").fullmatch(value) and is_generated(value))


def is_sentence(value: str) -> bool:
    return bool(regex(_SENTENCE).search(value[:_JUDGED_CHARS]))


def is_words(value: str) -> bool:
    """Words and numbers, alone or joined as in `users-v2-list` or `PROJ-1234`."""
    return bool(regex(rf"{_WORD}(?:[_./:,-]++{_WORD})*+").fullmatch(value[:_JUDGED_CHARS]))


def is_mixed(value: str) -> bool:
    """Whether it has a digit, or a symbol amid letters, as chosen passwords do."""
    return bool(regex(r"\d|[A-Za-z][!@#$%^&*+][A-Za-z]").search(value[:_JUDGED_CHARS]))


def is_jumbled(value: str) -> bool:
    """Whether the case changes more often than in a camelCase name."""
    value = value[:_JUDGED_CHARS]
    changes = len(regex("[a-z][A-Z]|[A-Z][a-z]").findall(value))
    return len(value) >= 12 and changes * 6 > len(value) and not is_words(value)


def is_generated(value: str) -> bool:
    """Whether it reads as random characters, and not as anything that a person would name."""
    if regex(r"(?=.*[a-f])(?=.*\d)[0-9a-f]{12,}").fullmatch(value[:_JUDGED_CHARS]):
        return True
    if len(value) < 8 or is_words(value):
        return False
    parts = regex(r"[_./:+-]").split(value[:_JUDGED_CHARS])
    unworded = "".join(part for part in parts if not is_words(part))  # In job-k8s-v2, only k8s.
    interleaved = regex(r"\d[^\d]*[A-Za-z]|[A-Za-z][!@#$%^&*+][A-Za-z].*\d").search(unworded)
    return is_jumbled(value) or (len(unworded) >= 8 and bool(interleaved))


def is_reference(value: str) -> bool:
    """A variable, a class, a ticket, a version, a file or a tool, though it has a digit."""
    value = value[:_JUDGED_CHARS]
    return bool(regex(_REFERENCE).fullmatch(value)) and not is_generated(value)


def is_code(line: str) -> bool:
    """Whether the rest of a line starts with an expression rather than with an unquoted value."""
    if regex(r"[(\[](?![^\s,]*[)\]][A-Za-z0-9])(?:.*[,)\]]|\s*\Z)").match(line):
        return True  # (a, b), [t1, t2]
    start = regex(rf"[*&!@+-]{{0,2}}({_NAME}(?:{_MEMBER}[\w$]++)*+)").match(line)
    if not start or is_jumbled(start[1]):
        return False
    name, rest = start[1], line[start.end() :]
    if regex(r"(?:!|\?\.|(?:::)?<[\w<>, :]*>)?[(\[]|\{(?:\Z|\}|\w+:)").match(rest):
        # tokens[i+1] and parse(x), but not a password such as aB(3x)9Z or aB(3x
        closed = regex(r"[)\]}]|[(\[{,]\s*\Z").search(rest)
        return bool(closed) and not regex(r"\S*?[)\]][A-Za-z0-9]").match(rest)
    if regex(
        rf"(?:[A-Za-z_$]{{1,30}}\d?|ed25519|x509|base64)(?:{_MEMBER}(?:[A-Za-z_]\w*|\d\b))+"
    ).fullmatch(name):
        # self.auth2.token, but not john.doe@2026
        return not regex(r"[!@#$%^&]+\w").match(rest)
    return is_words(name) and bool(
        regex(r"==\w|\)[.(\[]| (?:[+*%|]|\|\||&&|\?\??|[=!]=+) | if .* else ").match(rest)
    )
