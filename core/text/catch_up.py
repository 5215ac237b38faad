"""Requests to be caught up on chat, such as "what happened in #eng since Monday"."""

import re

from core.base.errors import CorvidError
from core.text.words import STOP_WORDS, terms, words

# "#12" is a ticket, and the "#top" of a web address is no channel either.
_CHANNEL = re.compile(r"(?<![^\s(,“\"'])#(?!\d{1,9}\b(?!-))([^\s#,;:!?()\"'“”’]+)(?<!\.)")
_MAX_CHANNELS = 20
_ASKS = re.compile(
    r"\bwhat(?:['’]s| is| has| was)? (?:been )?(?:happen\w+|new|going on|said|discussed)\b"
    r"|\bwhat (?:did|have) (?:i|we) miss\w*|\b(?:catch|fill) ?-?(?:me |us )?(?:up|in)\b"
    r"|\b(?:digest|recap|summar(?:y|i[sz]e)|round-?up|tl;?dr)\b",
    re.IGNORECASE,
)
_FILLER_WORDS = """
    dm send post give tell write make please short brief quick channel thread discussion
    conversation chat message talk activity everything daily weekly monthly last past previous
    latest recent since day week weekend month yesterday today overnight morning time one monday
    tuesday wednesday thursday friday saturday sunday hour
"""
_FILLER = frozenset(terms(_FILLER_WORDS))


def take_channels(text: str) -> tuple[list[str], str]:
    """The channels that the text names, and its other words."""
    names = list(dict.fromkeys(_CHANNEL.findall(text)))
    if len(names) > _MAX_CHANNELS:
        raise CorvidError(f"Name up to {_MAX_CHANNELS} channels at a time.")
    return names, _CHANNEL.sub("", text)


def names_a_channel(text: str) -> bool:
    return bool(_CHANNEL.search(text))


def asks_to_catch_up(text: str) -> bool:
    return bool(_ASKS.search(text))


def has_subject(text: str) -> bool:
    """Whether it says more than which channels and which period to be caught up on."""
    rest = words(_ASKS.sub(" ", _CHANNEL.sub(" ", text)))
    telling = " ".join(word for word in rest if word not in STOP_WORDS and not word.isdecimal())
    return not set(terms(telling)) <= _FILLER


def asks_what_happened(text: str) -> bool:
    """Unlike "recap #eng", this cannot be a chore that someone wants to be reminded of."""
    return bool(re.search(r"(?i)\b(?:what|me|digest)\b", text)) and is_digest(text)


def is_digest(text: str) -> bool:
    """Whether catching up is all that it asks for, so that it needs no tools."""
    return asks_to_catch_up(text) and not has_subject(text)
