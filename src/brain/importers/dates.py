"""Dates as people and other programs write them."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, TypeAdapter, ValidationError

from brain.schemas.fields import Moment

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    name[:length]: number for number, name in enumerate(_NAMES.split(), 1) for length in (3, 4, 9)
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_DATES = (
    r"(?P<year>\d{4}) ?[-/.年] ?(?P<month>\d\d?) ?[-/.月] ?(?P<day>\d\d?)(?: ?日)?",
    r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)(?=t)",
    rf"{_WEEKDAY}{_DAY}[- ]{_MONTH},?[- ](?P<year>\d{{4}})",
    rf"{_WEEKDAY}{_MONTH} {_DAY},? (?P<year>\d{{4}})",
    r"(?P<either>\d\d?)[-/.](?P<other>\d\d?)[-/.](?P<year>\d{4})",
)
_TIME = (
    r"(?:(?:t|,? (?:at )?|(?<=日))(?P<hour>\d\d?):?(?P<minute>\d\d)"
    r"(?::?(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?P<offset>[-+]\d\d?(?::?\d\d)?)?(?:(?<=\d{4}) \([^)]*\))?)?"
)
_YEAR_AFTER_TIME = re.compile(r" (\d\d:\d\d:\d\d(?: utc| gmt)?) (\d{4})\b")
"""As `date` and git write it."""
_DAY_WITHIN = re.compile(
    r"(?<![0-9A-Za-z])((?:19|20)\d\d)"
    r"(?:[-_./](\d\d)[-_./](\d\d)|年(\d\d?)月(\d\d?)|(\d\d)(\d\d)(?:\d{4}|\d{6})?)(?!\d)"
)


def in_iso(value: Any) -> Any:
    """Raises ValueError for what could mean two days. Numbers pass, as time since 1970."""
    if not isinstance(value, str) or re.fullmatch(r"\d+|\d{9,}\.\d+", value):
        return value
    text = _YEAR_AFTER_TIME.sub(r" \2 \1", " ".join(value.lower().split()))
    if found := next(filter(None, (re.fullmatch(date + _TIME, text) for date in _DATES)), None):
        parts = found.groupdict()
        if "either" in parts:
            parts["month"], parts["day"] = _month_and_day(value, parts["either"], parts["other"])
        with suppress(ValueError, KeyError):
            return _assembled(parts).isoformat()
    raise ValueError(f"is not a date ({value[:40]!r}); write it like 2026-03-01T09:00:00+08:00")


def _month_and_day(value: str, either: str, other: str) -> list[str]:
    ordered = sorted((either, other), key=int)
    if int(ordered[1]) <= 12 and int(either) != int(other):
        raise ValueError(f"is ambiguous ({value!r}): day or month first? Write it like 2026-03-01")
    return ordered


def _assembled(parts: dict[str, Any]) -> datetime:
    month = int(parts["month"]) if parts["month"].isdigit() else _MONTHS[parts["month"]]
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        if hour > 12 and parts["half"] == "am":
            raise ValueError
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    offset = re.sub(r"^([-+])(\d(:?\d\d)?)$", r"\g<1>0\2", parts["offset"] or "Z")
    return datetime.fromisoformat(
        f"{parts['year']}-{month:02}-{int(parts['day']):02}T{hour:02}:{parts['minute'] or '00'}:"
        f"{parts['second'] or '00'}{offset}"
    )


def _in_china(value: Any) -> Any:
    return in_iso(re.sub(r"\s*CST\b", "+08:00", value) if isinstance(value, str) else value)


Date = Annotated[Moment, BeforeValidator(in_iso)]
V1Date = Annotated[Moment, BeforeValidator(_in_china)]
"""brain v1.2.0 writes UTC unmarked, and marks China's time CST."""


@cache
def _adapter() -> TypeAdapter[datetime]:
    return TypeAdapter(Date)


def written_date(text: str) -> datetime:
    """A date in a note, where it may be a link or have a remark after it. Raises ValueError."""
    bare = re.sub(r"(?<=\])\(.*?\)|[][*`\"']|\s#.*", "", text[:200]).strip()
    try:
        return _adapter().validate_python(bare)
    except ValidationError as error:
        if found := _first_day(bare):
            return found
        reason = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise ValueError(reason if reason.startswith("is ") else "is not a date") from None


def date_in_name(path: Path) -> datetime | None:
    """As in `2026-03-01.md`, `standup_20260301.md` or `2026/03/01.md`."""
    in_folders = "/".join([*path.parent.parts[-2:], path.stem])
    is_split = re.fullmatch(r"\d{4}/\d\d/\d\d", in_folders)
    return _first_day(in_folders if is_split else path.stem)


def _first_day(text: str) -> datetime | None:
    if found := _DAY_WITHIN.search(text):
        year, month, day = filter(None, found.groups())
        with suppress(ValueError):
            return datetime(int(year), int(month), int(day), tzinfo=UTC)
    return None
