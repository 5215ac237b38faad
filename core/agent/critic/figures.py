"""Numbers, dates and times, compared by value however they are written."""

import calendar
import re
from bisect import bisect_left
from dataclasses import dataclass
from datetime import date

from core.text.number_words import SCALES, VALUES
from core.text.words import STOP_WORDS

_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_SPELLED = (
    VALUES
    | {word: value for value, word in enumerate(_ORDINALS.split(), 1)}
    | {"dozen": 12, "twice": 2}
)
_TENS = "|".join(word for word, value in VALUES.items() if value >= 20)
_SCALES = SCALES | {"k": 10**3, "m": 10**6, "b": 10**9, "bn": 10**9}
NUMBER_WORDS = frozenset([*_SPELLED, *_SCALES, "am", "pm", "st", "nd", "rd", "th", "noon"])

_ISO_DATE = re.compile(r"\b(\d{4})-(\d\d)-(\d\d)(?:T|\b)")
_SHORT_NAMES = {name[:3]: name for name in [*calendar.month_name[1:], *calendar.day_name]}
_SHORT_NAMES |= {"Sept": "September", "Tues": "Tuesday", "Thurs": "Thursday"}
_SHORT_NAME = re.compile(rf"\b(?:{'|'.join(_SHORT_NAMES)})\b")
_TIME = re.compile(
    r"(?<!\d)(?<!\d[.:])(\d\d?)(?:[:.](\d\d))?(?::\d\d)? ?([ap])\.?m\b"
    r"|(?<![\d:+])(\d\d?):(\d\d)(?::\d\d)?|\b(noon|midnight)\b"
)
_NUMBER = re.compile(
    r"(?P<minus>(?<![\w%°)])[-−][$€£]?|minus )?"
    r"(?:(?P<digits>\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d+)?(?!\d)|\d+(?:[.,]\d+)*(?:e[-+]?\d\d?\b)?)"
    rf"|\b(?P<words>(?:(?:{_TENS})[- ])?(?:{'|'.join(_SPELLED)}))\b)"
    rf"(?P<scale> (?:hundred|thousand|[mb]illion|trillion)\b|(?:k|m|bn|b)\b)?"
    r"(?=[ -]?(?P<noun>%|[^\W\d]*))"
)
_HEDGE = re.compile(
    r"(?:about|around|roughly|approx\w*\.?|nearly|almost|over|under|than|some|close to|~|≈)\W*$"
)
_DOWNWARD = re.compile(r"\b(?:below|loss|lost|down|fell|drop\w*|decreas\w+|behind|ago|less|owe)\b")
_MAX_DIGITS = 40


@dataclass(frozen=True)
class Figure:
    """A number or a time of day. It has several values where its spelling is ambiguous."""

    values: tuple[float, ...]  # for a time, minutes after midnight
    tolerance: float = 0.0  # how far rounding may have moved it
    is_time: bool = False
    is_count: bool = False  # small and spelled out, which writers often work out for themselves
    noun: str = ""  # the word after it
    is_price: bool = False

    def is_like(self, other: "Figure") -> bool:
        """Whether one could be a misquotation of the other: of one thing, or of one size."""
        if self.measures and self.measures == other.measures:
            return True
        low, high = sorted((abs(self.values[0]), abs(other.values[0])))
        return not (self.is_time or other.is_time) and high <= max(3 * low, low + 10)

    @property
    def is_percentage(self) -> bool:
        return self.noun in ("%", "percent")

    @property
    def measures(self) -> str:
        if self.is_time:
            return "time of day"
        noun = "" if self.noun in STOP_WORDS else self.noun
        return noun or ("calendar year" if 1500 <= self.values[0] < 2100 else "")


class Figures:
    """The figures that some texts state."""

    def __init__(self, text: str) -> None:
        found = figures_in(text)
        self._measured = {figure.measures for figure in found} - {""}
        self._times = {value for f in found if f.is_time for value in f.values}
        numbers = {value for f in found if not f.is_time for value in f.values}
        # "9:00" supports "at 9".
        hours = {float(hour) for t in self._times if t % 60 == 0 for hour in (t / 60, t / 60 % 12)}
        numbers |= {f.values[0] / 100 for f in found if f.is_percentage}
        self._numbers = sorted(numbers | hours)

    def support(self, figure: Figure) -> bool:
        if figure.is_percentage and self._has(figure.values[0] / 100, figure.tolerance / 100):
            return True
        if not figure.is_time:
            return any(self._has(value, figure.tolerance) for value in figure.values)
        if self._times:
            return not self._times.isdisjoint(figure.values)
        return any(self._has(value / 60 % 12 or 12, 0) for value in figure.values)

    def have_rival(self, figure: Figure) -> bool:
        """Whether they state a figure of the same thing: a time, a year or so many days."""
        return figure.measures in self._measured

    def _has(self, value: float, tolerance: float) -> bool:
        slack = tolerance + abs(value) * 1e-14 + 1e-12
        position = bisect_left(self._numbers, value - slack)
        return position < len(self._numbers) and self._numbers[position] <= value + slack


def spell_dates(text: str, weekdays: bool = False) -> str:
    """Write months and days in full, so that 2027-03-05 and "Mar 5" match "March 5"."""

    def spelled(match: re.Match[str]) -> str:
        try:
            day = date(*map(int, match.groups()))
        except ValueError:
            return match[0]
        weekday = f"{calendar.day_name[day.weekday()]} " if weekdays else ""
        return f"{weekday}{day.day} {calendar.month_name[day.month]} {day.year}, "

    return _SHORT_NAME.sub(lambda match: _SHORT_NAMES[match[0]], _ISO_DATE.sub(spelled, text))


def figures_in(text: str) -> list[Figure]:
    text = text.lower().replace("\u202f", " ").replace("\xa0", " ")
    times = [_time(match) for match in _TIME.finditer(text)]
    rest = _TIME.sub(" ", text)
    downward = bool(_DOWNWARD.search(rest))
    numbers = [_number(match, downward) for match in _NUMBER.finditer(rest)]
    return times + [number for number in numbers if number.values]


def _time(match: re.Match[str]) -> Figure:
    hour, minute, half, plain_hour, plain_minute, name = match.groups()
    if name:
        return Figure((720.0 if name == "noon" else 0.0,), is_time=True)
    if half:
        minutes = (int(hour) % 12 + 12 * (half == "p")) * 60 + int(minute or 0)
        return Figure((minutes,), is_time=True)
    minutes = int(plain_hour) * 60 + int(plain_minute)
    either_half = len(plain_hour) == 1
    return Figure((minutes, minutes + 720) if either_half else (minutes,), is_time=True)


def _number(match: re.Match[str], downward: bool) -> Figure:
    if spelled := match["words"]:
        readings = [str(sum(_SPELLED[word] for word in re.split("[- ]", spelled)))]
    else:
        readings = _readings(match["digits"])
    if not readings:
        return Figure(())
    scale = _SCALES.get((match["scale"] or "").strip(), 1)
    values = [float(reading) * scale for reading in readings]
    hedged = bool(_HEDGE.search(match.string[max(0, match.start() - 16) : match.start()]))
    tolerance = _tolerance(readings[0], hedged) * scale
    if match["scale"] in ("m", "b", "k"):  # metres, bytes or kelvin, perhaps
        values.append(float(readings[0]))
        tolerance = min(tolerance, values[0] / 20)
    if match["minus"]:
        values = [-value for value in values]
    elif downward:
        values += [-value for value in values]
    is_count = bool(spelled) and abs(values[0]) <= 12
    is_price = match.string.endswith(("$", "€", "£"), 0, match.start("digits")) and not spelled
    return Figure(tuple(values), tolerance, False, is_count, match["noun"], is_price)


def _readings(digits: str) -> list[str]:
    """Plain decimals for 1,234.5, 1.234,5 and 1 234,5, the English reading first."""
    digits = re.sub("[ '’]", "", digits)
    if len(digits) > _MAX_DIGITS:
        return [digits[:_MAX_DIGITS]] if digits.isdigit() else []
    readings = []
    for group, point in (",.", ".,"):
        whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}})"
        if re.fullmatch(rf"{whole}(?:[{point}]\d+)?(?:e[-+]?\d+)?", digits):
            readings.append(digits.replace(group, "").replace(point, "."))
    if len(readings) == 2 and "," in digits:
        return readings[:1]  # 1,987 is hardly ever a little under two
    # A version or an address, such as 1.12.3, must match in every digit.
    return readings or [re.sub(r"\D", "", digits)]


def _tolerance(reading: str, hedged: bool) -> float:
    mantissa, _, exponent = reading.partition("e")
    whole, _, decimals = mantissa.partition(".")
    zeros = len(whole) - len(whole.rstrip("0")) if hedged and not decimals else 0
    step = 10.0 ** (zeros - len(decimals) + int(exponent or 0))
    if not hedged:
        return step / 2
    # "Over 40" may stand for 47, but "about 100" not for 190.
    return min(step * 0.99, max(float(reading) / 5, 0.5))
