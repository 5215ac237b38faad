"""The days that a question names, such as "in May 2023" or "last week"."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_SHORT_MONTHS = [name[:3] for name in _MONTHS.split()]
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "a few": 3}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_YEARS_BACK = 10  # how far "in May" may mean

_MONTH = rf"(?P<month>{'|'.join([*_MONTHS.split(), *_SHORT_MONTHS, 'sept'])})\b\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)\b"
_TIME_WORDS = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|just|since|weekend|\d{4}"
    rf"|(?:year|month|week)s?|{'|'.join(_WEEKDAYS)}"
    r"|(?:last|next|this) (?:night|morning|summer|winter|spring|autumn|fall))\b"
)

Span = tuple[date, date]  # the first day and the last


@dataclass(frozen=True)
class Period:
    phrase: str  # as the question has it
    spans: tuple[Span, ...]  # several when it can be read in several ways


def mentions_time(text: str) -> bool:
    return bool(_TIME_WORDS.search(text.lower()))


def period_in(text: str, today: date) -> Period | None:
    for pattern, read in _READERS:
        if matches := list(pattern.finditer(text))[:2]:
            spans = tuple(span for match in matches for span in read(match, today))
            if spans:
                return Period(matches[0][0], spans)
    return None


def _calendar(match: re.Match[str], today: date) -> Iterator[Span]:
    parts = match.groupdict()
    name = parts["month"].lower()
    month = int(name) if name.isdigit() else _SHORT_MONTHS.index(name[:3]) + 1
    recent = range(today.year - _YEARS_BACK, today.year + 1)
    for year in [int(parts["year"])] if parts.get("year") else recent:
        with suppress(ValueError):
            first = date(year, month, int(parts.get("day") or 1))
            yield first, first if parts.get("day") else _end_of_month(first)


def _numeric(match: re.Match[str], _today: date) -> Iterator[Span]:
    """With dots the day comes first. With slashes it depends on the country."""
    one, other = int(match[1]), int(match[3])
    for day, month in [(one, other)] if match[2] == "." else [(one, other), (other, one)]:
        with suppress(ValueError):
            yield (date(int(match["year"]), month, day),) * 2


def _year(match: re.Match[str], _today: date) -> Iterator[Span]:
    yield date(int(match["year"]), 1, 1), date(int(match["year"]), 12, 31)


def _near_day(match: re.Match[str], today: date) -> Iterator[Span]:
    word = match[1].lower()
    if word in _WEEKDAYS:
        back = (today.weekday() - _WEEKDAYS.index(word)) % 7 or 7
    else:
        back = word in ("yesterday", "last night")
    yield (today - timedelta(back),) * 2


def _this_or_last(match: re.Match[str], today: date) -> Iterator[Span]:
    def start(day: date) -> date:
        return {
            "week": day - timedelta(day.weekday()),
            "month": day.replace(day=1),
            "year": day.replace(month=1, day=1),
        }[match[2].lower()]

    last = today if match[1].lower() == "this" else start(today) - timedelta(1)
    yield start(last), last


def _ago(match: re.Match[str], today: date) -> Iterator[Span]:
    unit = _UNIT_DAYS[match[2].lower()]
    middle = today - timedelta(unit * (_COUNTS.get(match[1].lower()) or int(match[1])))
    yield middle - timedelta(unit // 2), middle + timedelta(unit // 2)


def _end_of_month(first: date) -> date:
    return (first + timedelta(31)).replace(day=1) - timedelta(1)


_Reader = Callable[[re.Match[str], date], Iterator[Span]]
_FORMS: list[tuple[str, _Reader]] = [
    (rf"{_YEAR}-(?P<month>\d\d)-{_DAY}", _calendar),
    (rf"(\d\d?)([./-])(\d\d?)\2{_YEAR}", _numeric),
    (rf"{_DAY}(?: of)? {_MONTH}(?:,? ?{_YEAR})?", _calendar),
    (rf"{_MONTH} {_DAY}(?:,? ?{_YEAR})?", _calendar),
    (rf"{_MONTH}(?:,| of)? {_YEAR}", _calendar),
    # Alone, "may" and "march" are seldom months, and April and June are people.
    (
        rf"(?:in|during|since|last|early|late|mid|(?:end|start|beginning|week) of) {_MONTH}",
        _calendar,
    ),
    (r"(yesterday|last night|today|this morning)\b", _near_day),
    (rf"(?:last|on) ({'|'.join(_WEEKDAYS)})\b", _near_day),
    (r"(this|last) (week|month|year)\b", _this_or_last),
    (rf"(\d\d?|{'|'.join(_COUNTS)}) (day|week|month|year)s? ago\b", _ago),
    (rf"(?:in|during|of|summer|winter|spring|autumn|fall) {_YEAR}", _year),
]
_READERS = [(re.compile(rf"\b{form}", re.IGNORECASE | re.ASCII), read) for form, read in _FORMS]
