"""A phrase about time, from which its zone and its time of day are taken piece by piece."""

import re
from datetime import time
from zoneinfo import ZoneInfo

from core.base.errors import CorvidError
from core.text.number_words import digits_for_words
from core.text.timezones import find_zone

MAX_CHARACTERS = 200
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
WEEKDAY = r"\b(?:mon|tues?|wed(?:nes|s)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:days?)?\b"
MONTH = (
    r"\b(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
UNIT = (
    r"(?:business days?|work(?:ing)? ?days?|seconds?|secs?|minutes?|mins?|hours?|hrs?|days?"
    r"|weeks?|wks?|months?|mos?|years?|yrs?|[smhdwy])(?![a-z])"
)
CLOCK_UNITS = ("seconds", "minutes", "hours")
_DAY_PARTS = {"morning": 9, "lunch": 12, "afternoon": 15, "evening": 18, "night": 20, "eod": 17}
_DAWN_HOUR = 5
# The zone database has islands by these names.
_NOT_ZONES = ("christmas", "christmas time", "easter", "wake", "midway")
_REWRITES = [
    (r"(?<![a-z])([ap])\.m\b\.?", r"\1m"),
    (r"(?<=\d)t(?=\d\d:)", " "),
    # A bare minus is an offset only after seconds: "9:00-10:00" is a stretch of time.
    (r"(?<=\d)(?:z\b|(?=\+\d\d:\d\d$))|(?<=:\d\d:\d\d)(?=-\d\d:\d\d$)", " utc"),
    (r"\bin (\d+)[:h](\d\d)\b(?! ?m)", r"in \1h \2m"),
    (r"@", " at "),
    (r"\b(?:tmrw?|tomorow|tommorr?ow)\b", "tomorrow"),
    (rf"(tomorrow|today|{WEEKDAY}) (?=\d\d?h(?:\d\d)?\b)", r"\1 at "),
    (r"\b(this|next) weekend\b", r"\1 saturday"),
    (r"\btonight\b", "today night"),
    (r"\blast night\b", "yesterday night"),
    (r"\bthis (morning|afternoon|evening)\b", r"today \1"),
    (r"\bend of (?:the )?day\b", "eod"),
    (r"\b(?:12 ?)?(?:noon|midday)\b", "12pm"),
    (r"\b(\d+) ?o['’]?clock\b", r"at \1"),
    (r"\bhalf past (\d+)", r"\1:30"),
    (r"\b(?:a )?quarter past (\d+)", r"\1:15"),
    (r"\b(?:a )?quarter to 12 ?pm", "11:45am"),
    (r"\b(?:a )?quarter to (?:12 ?am|midnight)", "11:45pm"),
    (r"\b(?:a )?quarter to (\d+)", lambda found: f"{int(found[1]) - 1 or 12}:45"),
    (r"\b(?:12 )?midnight\b", "00:00"),
    (r"\bhalf an? hour\b", "30 minutes"),
    (r"\b(?:a )?quarter of an hour\b", "15 minutes"),
    (r"\b(?:a )?fortnight\b", "2 weeks"),
    (r"\ba couple(?: of)?\b", "2"),
    (rf"\ban? (?={UNIT})", "1 "),
    (rf"(\d+) (?:({UNIT}) and a half|and a half ({UNIT}))", r"\1.5 \2\3"),
]
_CLOCKS = (
    r"(?<![\d:./])(?P<hour>\d\d?)(?:[:.]?(?P<minute>\d\d))?(?::\d\d)? ?(?P<half>[ap])m\b",
    r"(?<![\d:+])(?P<hour>\d\d?):(?P<minute>\d\d)(?::\d\d(?:\.\d+)?)?(?!\d)",
    r"\bat (?P<hour>\d\d?)(?:[.h]?(?P<minute>\d\d))?h?(?![\w/-])",
    rf"(?:tomorrow|{WEEKDAY}|day|daily|morning|evening|night|around|\bby|^) ?\b(?P<hour>\d\d?)$",
    r"^(?P<hour>\d\d?)(?= (?:tomorrow|today|in the))",
)


class UnclearTime(CorvidError):
    """The words name no time that can be relied on."""


class Phrase:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise UnclearTime(f"The time is too long: the limit is {MAX_CHARACTERS} characters.")
        self.original = text.strip()
        self.text = digits_for_words(" ".join(text.lower().split())).strip(" ?!,")
        for pattern, replacement in _REWRITES:
            self.text = re.sub(pattern, replacement, self.text)  # type: ignore[call-overload]
        self.text = " ".join(self.text.rstrip(".").split())

    def take(self, pattern: str) -> re.Match[str] | None:
        """Find a pattern, and remove it from the text."""
        if found := re.search(pattern, self.text):
            self._cut(found.start(), found.end())
        return found

    def _cut(self, start: int, end: int) -> None:
        self.text = " ".join(f"{self.text[:start]} {self.text[end:]}".split())

    @property
    def rest(self) -> str:
        """What is left, without the words that only joined the pieces."""
        joining = r"\b(?:at|on|in|the|of|and|by|this|from|around|about|sharp|my|local|time)\b|,"
        return " ".join(re.sub(joining, " ", self.text).split())

    def unclear(self) -> UnclearTime:
        return UnclearTime(
            f'I don\'t understand the time {self.original!r}. Try "in 20 minutes", '
            '"tomorrow at 9am" or "3 March 14:30".'
        )

    def take_zone(self) -> ZoneInfo | None:
        """A zone named among the words, as in "9am Tokyo time tomorrow"."""
        words = list(re.finditer(r"[^\s(),]+", self.text))
        for size in (4, 3, 2, 1):
            for first, last in zip(words, words[size - 1 :], strict=False):
                name = self.text[first.start() : last.end()]
                if name[0].isalpha() and name not in _NOT_ZONES and (key := find_zone(name)):
                    self._cut(first.start(), last.end())
                    self.take(r"\( ?\)")
                    return ZoneInfo(key)
        return None

    def runs_into_next_day(self, clocks: list[time]) -> bool:
        """Whether the times end the day named: "Friday at midnight" is early on Saturday."""
        is_early = bool(clocks) and all(clock.hour < _DAWN_HOUR for clock in clocks)
        return is_early and "night" in self.original.lower().replace("fortnight", "")

    def take_clock(self) -> list[time]:
        """The time of day: none, one, or for a bare "at 9" both readings, the likelier first."""
        found = next(filter(None, (re.search(clock, self.text) for clock in _CLOCKS)), None)
        if found:
            self._cut(found.start("hour"), found.end())
        part = self.take(rf"\b({'|'.join(_DAY_PARTS)})(?:s|time)?\b")
        if not found:
            return [time(_DAY_PARTS[part[1]])] if part else []
        written = found.groupdict()
        hour, minute = int(found["hour"]), int(written.get("minute") or 0)
        if hour > 23 or minute > 59:
            raise UnclearTime(f"There is no such time of day as {self.original!r}.")
        is_24_hour = found["hour"].startswith("0") or hour > 12
        half = written.get("half") or (part and _half_of_day(part[1], hour))
        if half and hour <= 12:
            return [time(hour % 12 + (12 if half == "p" else 0), minute)]
        if is_24_hour or hour == 12 or (hour > 9 and written.get("minute")):
            return [time(hour, minute)]
        # Nobody who says "at 3" means the middle of the night.
        return (
            [time(hour + 12, minute)] if hour < 7 else [time(hour, minute), time(hour + 12, minute)]
        )


def _half_of_day(part: str, hour: int) -> str:
    if part == "night":
        return "a" if hour % 12 < _DAWN_HOUR else "p"
    return "a" if part == "morning" or (part == "lunch" and hour == 11) else "p"


def unit_name(written: str) -> str:
    """The plural that `relativedelta` takes, or "workdays"."""
    if written.startswith(("business", "work")):
        return "workdays"
    if written.startswith("mo"):
        return "months"
    names = ("seconds", "minutes", "hours", "days", "weeks", "years")
    return next(name for name in names if name[0] == written[0])
