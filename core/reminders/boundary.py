"""Where an opening time ends. Its last word may as well start the text: "tomorrow 2 apples"."""

import re
from typing import Literal

from core.text.number_words import digits_for_words
from core.text.times.phrase import MONTH, UNIT, WEEKDAY

# Whose the last word is. "either": only the person can tell.
Side = Literal["time", "text", "either"]

_FLAGS = re.IGNORECASE
_JOINING = r"at|on|in|the|of|and|by|this|from|around|about|my|local|every|after|before|a|an"
_CLOCK = r"(?:\d|[ap]m|noon)"
_STARTS_TEXT = re.compile(
    rf"\b(?:{_JOINING}|start)$"
    r"|(?<!\bat) lunch$"  # at 12 lunch with Ana
    rf"|{_CLOCK} (?:morning|afternoon|evening|night|time|eod)$"  # at 9 morning pages
    rf"|{_CLOCK} (?:christmas|xmas|halloween|valentine\S*|new year\S*)\b"  # at 5 Christmas shopping
    r"|\bevery .* (?:dai|week|month|year|quarter)ly$"  # every Monday weekly report
    rf"|\b(?:today|tomorrow|tonight)\b.*{_CLOCK} {WEEKDAY}$"  # tomorrow at 9 Monday planning
    r"|\babout (?:the|my) "  # tomorrow about the 3pm meeting
    r"|(?-i:[a-z].* (?:SAT|SUN)$)",
    _FLAGS,
)
# Alone, "at 6" is in the afternoon and "at 8" in the morning: "at 6 morning run" has two readings.
_TURNS_THE_HOUR = re.compile(
    r"\bat (?:[1-6](?::\d\d)? morning|(?:[7-9]|1[01])(?::\d\d)? (?:evening|night))$", _FLAGS
)
_AMOUNT = rf"\d+(?:\.\d+)?[ -]?{UNIT}"
_AMOUNTS = re.compile(rf"(?:{_AMOUNT}(?:,? and|,)? ?)+$", _FLAGS)
_LEADS_AMOUNT = re.compile(r"(?:^|\+|\b(?:in|after|every|each|for|next|plus|of|half)) *$", _FLAGS)
# A unit in the singular after a number describes what follows: "10 minute stand-up".
_DESCRIBES = re.compile(r"(?<!\d)(?!1\b)\d+[ -](?:second|minute|hour|day|week|month|year)$", _FLAGS)
_BARE_NUMBER = re.compile(r"(?<=\s)\d\d?$")
_LEADS_NUMBER = re.compile(
    rf"(?:@|\b(?:at|around|by|past|to|and|the|on|on day|until|till)|\d,|(?<!\d ){MONTH}) *$", _FLAGS
)
# Zones that are everyday abbreviations too: a CT scan, a PT appointment.
_SHORT_ZONE = re.compile(r"\s(?:ct|pt|mt)$", _FLAGS)
_SAYS_HOW_OFTEN = re.compile(r"\s(?:dai|week|month|year|quarter|night)ly$", _FLAGS)
_SHORT_DAY = re.compile(rf"{_CLOCK} (?:sat|sun)$", _FLAGS)
_MEETING = re.compile(r"(?:call|meeting|stand-?up|sync|webinar|demo|interview)\b", _FLAGS)
_MARKED_START = re.compile(r"\s*(?:[,:\n]|[-–—]\s|(?:to|that|about|run:)\s(?!\d))", _FLAGS)
_ORDER = re.compile(
    r"(?:add|ask|book|bring|buy|call|cancel|check|clean|collect|deploy|do|drink|email|feed|finish"
    r"|fix|get|give|go|join|leave|make|meet|message|order|pack|pay|phone|pick|ping|post|prepare|put"
    r"|read|remind|renew|reply|review|ring|run|see|send|start|submit|take|talk|tell|text|turn|update"
    r"|wake|walk|watch|water|write)\s+(?P<what>\S+)",
    _FLAGS,
)


def side_of_last_word(head: str, rest: str) -> Side:
    """`head` reads as a time, and `rest` follows it."""
    words = digits_for_words(head.rstrip(",:"))
    if _TURNS_THE_HOUR.search(words):
        return "time" if head.endswith((",", ":")) or _MARKED_START.match(rest) else "either"
    if _STARTS_TEXT.search(words) or _ends_in_a_length(words):
        return "text"
    rest = rest.lstrip(" ")
    if head.endswith((",", ":")) or _MARKED_START.match(rest):
        return "time"
    order = _ORDER.match(rest)
    number = _BARE_NUMBER.search(words)
    if number and not _LEADS_NUMBER.search(words[: number.start()]):
        # "3 call sheets" may be a count, which "3 call Ana" is not.
        is_plural = order and re.fullmatch(r"[a-z]+[^su]s", order["what"])
        return "either" if is_plural else "time" if order else "text"
    doubt = _SHORT_ZONE.search(words) or _SAYS_HOW_OFTEN.search(words) or _SHORT_DAY.search(words)
    if not doubt:
        return "time"
    if words[: doubt.start()].endswith((",", ":")):
        return "text"
    if order:
        return "time"
    return "text" if doubt.re is _SHORT_ZONE and not _MEETING.match(rest) else "either"


def is_bare_length(words: str) -> bool:
    """Such as "30 min", which is a wait only if the sentence names no other time."""
    return bool(_AMOUNTS.match(digits_for_words(words)))


def _ends_in_a_length(words: str) -> bool:
    """How long the thing takes, not how long until it is due: "tomorrow 30 min walk"."""
    amounts, described = _AMOUNTS.search(words), _DESCRIBES.search(words)
    if not amounts:
        return False
    is_added_on = described is not None and described.start() > amounts.start()
    return is_added_on or not _LEADS_AMOUNT.search(words[: amounts.start()])
