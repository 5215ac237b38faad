"""Parts a command's words into the time and the text: "tomorrow at 9 to call Ana"."""

import re
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from core.reminders.boundary import is_bare_length, side_of_last_word
from core.reminders.timing import Timing, read_timing
from core.text.times.phrase import MONTH, WEEKDAY, Phrase, UnclearTime

_MAX_TIME_WORDS = 14
# Texts that hold part of a time which was not understood: "at 25:00 call", "drink hourly until".
_HOLDS_TIME = re.compile(r"^at \d|^[\d:]+ ?(?:[ap]m)?$", re.IGNORECASE)
_CUT_OFF = re.compile(r"\b(?:until|till|starting|except|every|about|and|or)$", re.IGNORECASE)
_GOOD_START = re.compile(
    r"(?:at|on|in|by|this|next|every|each|tomorrow|today|tonight|daily|weekly|monthly|weekdays)\b"
    rf"|{WEEKDAY}|\d+(?::\d\d| ?[ap]m|-\d|\w* {MONTH})",
    re.IGNORECASE,
)
# After these, a closing time is part of the text: "prepare for Friday", "the demo is tomorrow".
_TAKES_A_TIME = re.compile(
    r"\b(?:for|about|of|from|to|until|till|before|after|by|since|is|are|was|due|and|or|the)"
    r"(?: (?:on|in|at|this|next|every))*$",
    re.IGNORECASE,
)
# With one of these, it may be when the thing itself happens: "tell Ana we meet on Friday".
_SPEAKS_OF_AN_EVENT = re.compile(
    r"\b(?:tell|say|ask|remind|confirm|announce|that|if|whether|who|book|schedule|cancel)\b",
    re.IGNORECASE,
)
# "In Paris tomorrow" is where something happens. "Paris time" and "CET" are zones.
_NAMES_ZONE = re.compile(r"\btime\b|/|\b(?:utc|gmt|cet|[a-z]{1,2}[sd]t|[ecmp]t)\b", re.IGNORECASE)


def split_sentence(sentence: str, now: datetime, zone: ZoneInfo) -> tuple[Timing, str]:
    """The time may open the sentence, close it, or both: "tomorrow call Ana at 5"."""
    words = list(re.finditer(r"\S+", sentence))
    sizes = range(min(_MAX_TIME_WORDS, len(words) - 1), 0, -1)
    head = _opening(sentence, [words[size - 1].end() for size in sizes], now, zone)
    tails = [sentence[words[-size].start() :] for size in sizes]
    readings = [(head, tail) for tail in (*tails, "")]
    if is_bare_length(head):  # "30 min walk tomorrow at 5"
        readings = [("", tail) for tail in tails] + readings
    for opening, tail in readings:
        text = sentence[len(opening) : len(sentence) - len(tail)].strip(" ,:\n")
        if not text or _HOLDS_TIME.match(text) or (tail and not _adds_to(opening, text, tail)):
            continue
        if timing := _timing(f"{opening.rstrip(',:')} {tail}", now, zone):
            text = re.sub(r"(?i)^(?:-|to|that)\s+", "", text)
            if opening and tail and _names_a_day(tail) and _SPEAKS_OF_AN_EVENT.search(text):
                raise _two_readings(f"{opening} {tail}: {text}", f"{opening}: {text} {tail}")
            return timing, text
    raise UnclearTime(
        "Say when and what, such as `remind tomorrow at 9 call Ana` or "
        "`remind here every weekday at 8 run: the weather in Oslo`."
    )


def _opening(sentence: str, ends: list[int], now: datetime, zone: ZoneInfo) -> str:
    """The longest start of the sentence that is a time. A colon ends it for certain."""
    for end in ends:
        head, rest = sentence[:end], sentence[end:]
        side = side_of_last_word(head, rest)
        if side == "text" or ": " in head or not _timing(head, now, zone):
            continue
        if side == "either":
            shorter, word = head.rsplit(maxsplit=1)
            longer = f"{shorter} at {word}" if word.isdigit() else head
            raise _two_readings(f"{longer}:{rest}", f"{shorter}: {word}{rest}")
        return head
    return ""


def _adds_to(head: str, text: str, tail: str) -> bool:
    """After an opening time, a closing one counts only if it gives what that left out."""
    if not _GOOD_START.match(tail) or _CUT_OFF.search(text):
        return False
    if not head:
        return True
    if _TAKES_A_TIME.search(text) or (_names_an_hour(head) and _names_an_hour(tail)):
        return False
    return not (_names_a_day(tail) and (_names_a_day(head) or head.endswith(":")))


def _names_an_hour(words: str) -> bool:
    """As "at 7" does, and "in the evening" does not."""
    with suppress(UnclearTime):
        phrase = Phrase(words.strip(" ,:.!"))
        digits = re.findall(r"\d", phrase.text)
        return bool(phrase.take_clock()) and re.findall(r"\d", phrase.text) != digits
    return False


def _names_a_day(words: str) -> bool:
    with suppress(UnclearTime):
        phrase = Phrase(words.strip(" ,:.!"))
        phrase.take_zone()
        phrase.take_clock()
        return bool(phrase.rest)
    return True


def _two_readings(one: str, other: str) -> UnclearTime:
    one, other = (" ".join(reading.replace("`", "'").split()) for reading in (one, other))
    return UnclearTime(f"Nothing is set yet. Do you mean `remind {one}` or `remind {other}`?")


def _timing(words: str, now: datetime, zone: ZoneInfo) -> Timing | None:
    words = words.strip(" ,:.!")
    with suppress(UnclearTime):
        phrase = Phrase(words)
        has_stray_place = phrase.take_zone() and not _NAMES_ZONE.search(words)
        if phrase.rest and not has_stray_place:
            return read_timing(words, now, zone, english_only=True)
    return None
