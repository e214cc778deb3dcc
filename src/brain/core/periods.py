"""Finds the stretch of time that a query names, in English or Chinese."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_EN_COUNTS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_ZH_DIGITS = "零一二三四五六七八九"
_ZH_UNITS = {"天": "day", "日": "day", "周": "week", "星期": "week", "月": "month", "年": "year"}
_DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}
_DAYS_BACK = {
    "day before yesterday": 2, "yesterday": 1, "last night": 1, "today": 0, "this morning": 0,
    "前天": 2, "昨天": 1, "昨日": 1, "昨晚": 1, "今天": 0, "今日": 0, "今早": 0,
}  # fmt: skip

_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
_ZH_NUMBER = r"\d{1,3}|[一二两三四五六七八九十]{1,3}"
_COUNT = rf"(?P<count>\d{{1,3}}|an?|{'|'.join(_EN_COUNTS)})"
_UNIT = r"(?P<unit>day|week|month|year)"
_ZH_UNIT = r"个?(?P<unit>天|周|星期|月|年)"

Days = tuple[date, date]
"""The first day, and the day after the last."""
Parts = dict[str, str | None]


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime


def named_period(query: str, *, now: datetime) -> Period | None:
    """The period a query names, with days counted in the zone of `now`."""
    found = next(_readings(unicodedata.normalize("NFKC", query).lower(), now.date()), None)
    return Period(*(datetime.combine(day, time(), now.tzinfo) for day in found)) if found else None


def without_period(query: str) -> str:
    """The query with the words that name a time left out."""
    text = unicodedata.normalize("NFKC", query)
    for pattern, _ in _FORMS:
        text = pattern.sub(" ", text)
    return text


def _readings(text: str, today: date) -> Iterator[Days]:
    for pattern, read in _FORMS:
        for match in pattern.finditer(text):
            try:
                yield read(match.groupdict(), today)
            except ValueError:  # It only looked like a date: 2026-13-45.
                continue


def _number(word: str) -> int:
    if word.isdigit():
        return int(word)
    if word.isascii():
        return _EN_COUNTS.index(word) + 1 if word in _EN_COUNTS else 1
    tens, mark, ones = word.replace("两", "二").rpartition("十")
    return (10 * _ZH_DIGITS.index(tens or "一") if mark else 0) + _ZH_DIGITS.index(ones or "零")


def _month(year: int, month: int) -> Days:
    first, after = (divmod(year * 12 + month + step, 12) for step in (-1, 0))
    return date(first[0], first[1] + 1, 1), date(after[0], after[1] + 1, 1)


def _calendar(parts: Parts, today: date) -> Days:
    """A day, month or year. Without a year, the latest one that has begun."""
    year, month, day = parts.get("year"), parts.get("month"), parts.get("day")
    if not month:
        return _back("year", today.year - int(year or today.year), today)
    number = _MONTH_NAMES.index(month[:3]) + 1 if month[:3] in _MONTH_NAMES else _number(month)
    first = date(int(year or today.year), number, _number(day or "1"))
    if not year and first > today:
        first = first.replace(year=first.year - 1)
    return (first, first + timedelta(1)) if day else _month(first.year, first.month)


def _back(unit: str, count: int, today: date) -> Days:
    """The calendar day, week, month or year that lies `count` before the current one."""
    if unit == "year":
        return date(today.year - count, 1, 1), date(today.year - count + 1, 1, 1)
    if unit == "month":
        return _month(today.year, today.month - count)
    first = today - timedelta(count * _DAYS_IN[unit] + (today.weekday() if unit == "week" else 0))
    return first, first + timedelta(_DAYS_IN[unit])


def _unit(parts: Parts) -> str:
    return _ZH_UNITS.get(parts["unit"] or "", parts["unit"] or "")


def _ago(parts: Parts, today: date) -> Days:
    return _back(_unit(parts), _number(parts["count"] or "1"), today)


def _within(parts: Parts, today: date) -> Days:
    days = _number(parts["count"] or "1") * _DAYS_IN[_unit(parts)]
    return today - timedelta(days), today + timedelta(1)


def _this_or_last(parts: Parts, today: date) -> Days:
    count = {"last": 1, "上": 1, "去": 1, "上上": 2, "前": 2}.get(parts["which"] or "", 0)
    return _back(_unit(parts), count, today)


def _named_day(parts: Parts, today: date) -> Days:
    return _back("day", _DAYS_BACK[parts["name"] or ""], today)


def _weekday(parts: Parts, today: date) -> Days:
    name = parts["name"] or ""
    if name in _WEEKDAYS:
        return _back("day", (today.weekday() - _WEEKDAYS.index(name)) % 7 or 7, today)
    weekday = "一二三四五六日".index(name.replace("天", "日"))
    return _back("day", today.weekday() - weekday + (7 if parts["which"] == "上" else 0), today)


# The most exact forms come first, since "3 May 2026" also holds "May 2026" and "2026".
_FORMS: list[tuple[re.Pattern[str], Callable[[Parts, date], Days]]] = [
    (re.compile(pattern, re.ASCII | re.IGNORECASE), read)
    for pattern, read in (
        (rf"(?<![\d.]){_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)", _calendar),
        (rf"\b{_DAY}(?: of)? {_MONTH}(?:,? ?{_YEAR})?", _calendar),
        (rf"\b{_MONTH} {_DAY}(?:,? ?{_YEAR})?", _calendar),
        (rf"\b{_MONTH},? (?:of )?{_YEAR}", _calendar),
        (rf"(?<![\d.]){_YEAR}-(?P<month>\d\d)(?![\d-])", _calendar),
        (
            rf"(?:{_YEAR} ?年 ?)?(?P<month>{_ZH_NUMBER}) ?月(?: ?(?P<day>{_ZH_NUMBER}) ?[日号])?",
            _calendar,
        ),
        (rf"\b(?:in|during|of|last|early|late|mid)[ -]{_MONTH}", _calendar),
        (rf"(?P<name>{'|'.join(_DAYS_BACK)})", _named_day),
        (rf"\b{_COUNT} {_UNIT}s? ago\b", _ago),
        (rf"(?P<count>{_ZH_NUMBER}) ?{_ZH_UNIT}[之以]?前", _ago),
        (rf"\b(?:past|last) {_COUNT} {_UNIT}s?\b", _within),
        (rf"(?:最近|过去|近) ?(?P<count>{_ZH_NUMBER}) ?{_ZH_UNIT}", _within),
        (rf"\b(?:last|on) (?P<name>{'|'.join(_WEEKDAYS)})\b", _weekday),
        (r"(?P<which>[上本这])个?(?:周|星期)(?P<name>[一二三四五六日天])", _weekday),
        (rf"\b(?P<which>this|last) {_UNIT}\b(?! of)", _this_or_last),
        (r"(?P<which>上上|[上本这])个?(?P<unit>周|星期|月)", _this_or_last),
        (r"(?P<which>[今去前])(?P<unit>年)", _this_or_last),
        (rf"\b(?:in|during|of|summer|winter|spring|autumn|fall) {_YEAR}", _calendar),
        (rf"{_YEAR} ?年", _calendar),
    )
]
