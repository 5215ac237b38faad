"""Parts a command's words into the time and the text: "tomorrow at 9 to call Ana"."""

import re
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from core.reminders.timing import Timing, read_timing
from core.text.times.phrase import WEEKDAY, Phrase, UnclearTime

_MAX_TIME_WORDS = 14
_JOINING = r"at|on|in|the|of|and|by|this|from|around|about|my|local|every|after|before|a|an"
# Words that read as a time, but have taken in the start of the text.
_OVERREACHES = re.compile(
    rf"\b(?:{_JOINING}|start)$"
    r"|(?<!\bat) lunch$"  # at 12 lunch with Ana
    r"|(?:\d|[ap]m) (?:morning|evening|night|time)$"  # at 9 morning pages
    r"|\bevery .* (?:dai|week|month)ly$"  # every Monday weekly report
    r"|\babout (?:the|my) ",  # tomorrow about the 3pm meeting
    re.IGNORECASE,
)
# Texts that hold part of a time which was not understood: "at 25:00 call", "drink hourly until".
_HOLDS_TIME = re.compile(r"^at \d|^[\d:]+ ?(?:[ap]m)?$", re.IGNORECASE)
_CUT_OFF = re.compile(r"\b(?:until|till|starting|except|every|about|and|or)$", re.IGNORECASE)
_GOOD_START = re.compile(
    r"(?:at|on|in|by|this|next|every|each|tomorrow|today|tonight|daily|weekly|monthly|weekdays)\b"
    rf"|{WEEKDAY}|\d+(?::\d\d| ?[ap]m|-\d)",
    re.IGNORECASE,
)
# "In Paris tomorrow" is where something happens. "Paris time" and "CET" are zones.
_NAMES_ZONE = re.compile(r"\btime\b|/|\b(?:utc|gmt|cet|[a-z]{1,2}[sd]t|[ecmp]t)\b", re.IGNORECASE)


def split_sentence(sentence: str, now: datetime, zone: ZoneInfo) -> tuple[Timing, str]:
    """The time may open the sentence, close it, or both: "tomorrow call Ana at 5"."""
    words = list(re.finditer(r"\S+", sentence))
    sizes = range(min(_MAX_TIME_WORDS, len(words) - 1), 0, -1)
    heads = (sentence[: words[size - 1].end()] for size in sizes)
    head = next((head for head in heads if _timing(head, now, zone)), "")
    rest = sentence[len(head) :]
    tails = (sentence[words[-size].start() :] for size in sizes)
    for tail in (*tails, ""):
        if len(tail) >= len(rest.strip()) or (tail and not _adds_to(head, tail)):
            continue
        if timing := _timing(f"{head.rstrip(',:')} {tail}", now, zone):
            text = rest[: len(rest) - len(tail)].strip(" ,:\n")
            if not _HOLDS_TIME.match(text) and not (tail and _CUT_OFF.search(text)):
                return timing, re.sub(r"(?i)^(?:-|to|that)\s+", "", text)
    raise UnclearTime(
        "Say when and what, such as `remind tomorrow at 9 call Ana` or "
        "`remind here every weekday at 8 run: the weather in Oslo`."
    )


def _adds_to(head: str, tail: str) -> bool:
    """After an opening time, only a missing time of day: "at 9 prepare for Friday" has its own."""
    if not head:
        return bool(_GOOD_START.match(tail))
    return tail.lower().startswith("at ") and not re.search(r"\d", head)


def _timing(words: str, now: datetime, zone: ZoneInfo) -> Timing | None:
    words = words.strip(" ,:.!")
    with suppress(UnclearTime):
        phrase = Phrase(words)
        has_stray_place = phrase.take_zone() and not _NAMES_ZONE.search(words)
        if phrase.rest and not has_stray_place and not _OVERREACHES.search(words):
            return read_timing(words, now, zone, english_only=True)
    return None
