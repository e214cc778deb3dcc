"""Runs the rules over one text or several, and puts markers where the secrets were."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from brain.core.pieces import Joined
from brain.core.redaction import commands, labels, prefixes, private_keys, syntax, values
from brain.core.redaction.rules import MARKER, Secret, apply, regex

SHORT_MARKERS = ("[REDACTED]", "***", "*")
"""For a text that the usual marker would push past its limit. The last one always fits."""

_ALWAYS = [*private_keys.RULES, *syntax.RULES, *labels.RULES]
# A marker can uncover a secret that was written right against it, so a changed text is read again.
_MOST_READINGS = 5
_MOST_CUTS = 8
_CUT_WORD_CHARS = 1000


def redact(text: str) -> tuple[str, list[str]]:
    """The text without credentials, and each kind that was found."""
    kinds: dict[str, None] = {}
    for _ in range(_MOST_READINGS):
        if not (secrets := _find(text)):
            break
        text = _marked(text, secrets, kinds)
    return text, list(kinds)


def redact_named(name: str, value: str, *, is_title: bool = False) -> tuple[str, list[str]]:
    """`value` without the secret that it starts with, if `name: value` reads as one.

    A title such as "Reset the password" says less about what follows than a topic or a key does.
    """
    name, rest = name[-80:].rstrip(" :：="), value.lstrip()
    if not is_title and 8 <= len(rest) <= 100 and rest.isalpha():
        name = name.replace(" ", "_")  # Reads as a setting, where a plain word counts.
    lead = f"{name}: "
    shift = len(value) - len(rest) - len(lead)
    for start, end, kind in apply(labels.RULES, lead + rest, cues_before=len(lead)):
        secret = Secret(start + shift, end + shift, kind)
        starts_sentence = value.startswith(" ", secret.end) and values.is_words(value[: secret.end])
        if start >= len(lead) and not (is_title and starts_sentence and name.count(" ") > 1):
            return _marked(value, [secret], {}), [kind]
    return value, []


def redact_together(texts: Sequence[str]) -> tuple[list[str], list[str]]:
    """Redacts texts that follow one another, where a secret may run from one into the next."""
    if len(texts) == 1:
        text, found = redact(texts[0])
        return [text], found
    joined, by_text = Joined(texts), defaultdict(list)
    for index, secret in _cut_words(texts):
        by_text[index].append(secret)
    for secret in _find(joined.text):
        for index, start, end in joined.split(secret.start, secret.end):
            by_text[index].append(Secret(start, end, secret.kind))
    cleaned = list(texts)
    kinds: dict[str, None] = {}
    for index, secrets in by_text.items():
        cleaned[index], more = redact(_marked(texts[index], secrets, kinds))
        kinds |= dict.fromkeys(more)
    return cleaned, list(kinds)


def with_marker(text: str, marker: str) -> str:
    return regex(MARKER).sub(marker, text)


def _find(text: str) -> list[Secret]:
    if len(text) < 16 and text.isascii() and text.isalpha():  # As most tags, types and sources are.
        return []
    # Of two rules that find a secret at the same place, the earlier has the say.
    rules = commands.RULES + _ALWAYS if commands.may_hold_command(text) else _ALWAYS
    return apply(prefixes.RULES + rules if prefixes.may_hold_token(text) else rules, text)


def _marked(text: str, secrets: Iterable[Secret], kinds: dict[str, None]) -> str:
    pieces, last_start, done = [], -1, 0
    for start, end, kind in sorted(secrets, key=lambda secret: secret.start):
        if start >= done:
            pieces += [text[done:start], f"[REDACTED:{kind}]"]
            kinds[kind] = None
        if start != last_start:
            last_start, done = start, max(done, end)
    return "".join([*pieces, text[done:]])


def _cut_words(texts: Sequence[str]) -> Iterator[tuple[int, Secret]]:
    """The parts of each secret that starts at the end of one text and goes on in the next."""
    for index, text in enumerate(texts[:-1]):
        head = "".join(text[-_CUT_WORD_CHARS:].rsplit(None, 1)[-1:]) if text[-1:].strip() else ""
        tails = _continuation(texts[index + 1 : index + 1 + _MOST_CUTS]) if head else []
        if not tails or (max(len(head), len(tails[0])) < 16 and values.is_words(tails[0])):
            continue
        for start, end, kind in _find("".join([head, *tails])):
            if start < len(head) < end and _goes_on(head, start, tails[0][: end - len(head)], kind):
                yield index, Secret(len(text) - len(head) + start, len(text), kind)
                left = end - len(head)
                for later, tail in enumerate(tails, index + 1):
                    if left > 0:
                        yield later, Secret(0, min(left, len(tail)), kind)
                    left -= len(tail)
                break


def _continuation(texts: Sequence[str]) -> list[str]:
    """The first word of the first text, and of the next ones for as long as that word may go on."""
    words: list[str] = []
    for text in texts:
        word = regex("[!-~]+").match(text, 0, _CUT_WORD_CHARS)
        if not word or (words and values.is_words(word[0])):
            break
        words.append(word[0])
        if word[0] != text or sum(map(len, words)) > _CUT_WORD_CHARS:
            break
    return words


def _goes_on(head: str, start: int, tail: str, kind: str) -> bool:
    """Whether `tail` is the rest of a secret, and not just the word that comes after it."""
    if _find(head):
        return not values.is_words(tail) and tail != tail.lower() and not _find(tail)
    if kind in ("password", "secret"):  # A longer start was judged by itself, and found harmless.
        return len(head) - start < 8 and head[start:].isalnum() and values.is_generated(tail)
    return not (values.is_words(head) and values.is_words(tail))
