"""What a question asks of memory, read without a model."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

from core.memory.recall.periods import Period, period_in
from core.memory.recall.topics import topics_asked
from core.text.words import STOP_WORDS, fold, query_terms

_MAX_CHARACTERS = 2000
_PAST = re.compile(
    r"\b(?:before|previous(?:ly)?|used? to|former(?:ly)?|earlier|originally?|at first|old"
    r"(?! (?:am|is|are))|past|prior|ever|history|ago|ex|back then|lived|worked|changed?"
    r"|(?:where|what|who|which)(?: \w+)? (?:was|were) (?:my|our|i)|did (?:i|we) (?:live|work)"
    r"|antes|avant|fruher|vorher|prima|vroeger|раньше)\b|以前|之前|前は|예전"
)
_WHEN = re.compile(r"^\W*when\b|\bhow long\b|\b(?:what|which) (?:year|month|day|date|time)\b")
_BEFORE = re.compile(
    r"\b(?:used? to|my (?:old|previous|former)|(?:before|previously|originally)(?: that)?\W*$)"
)
_PAST_TENSE = re.compile(r"\b(?:did|was|were|had|(?:has|have) \w+ (?:\w+ed|been|done))\b")
_SAID = re.compile(
    r"\b(?:(?:did|have|had|were|was) )?(?:i|we) (?:just |last )?"
    r"(?:say|said|tell|told|ask|mention|talk|discuss|chat)\w*"
)
_PERSONAL = re.compile(r"\b(?:i|im|my|mine|myself|we|our|for (?:me|us)|recommend|suggest|ideas?)\b")
_SELF = re.compile(
    r"\b(?:(?:know|remember|learn(?:ed|t)?|recall|stored?|saved?|have|got|tell me)\b.{0,25}"
    r"\b(?:about|of|on) (?:me|myself)|who am i|who i am|describe me|(?:know|remember) me"
    r"|what (?:do|can) you remember|what (?:have|did) i (?:told|tell) you(?: about myself)?"
    r"|(?:sabes|recuerdas) (?:de|sobre) mi|sais(?:-| )tu (?:de|sur) moi|du uber mich)"
    r"(?: so far| now| already| then| please| again)?\W*$"
)


@dataclass(frozen=True)
class Question:
    text: str  # with "I" for a named speaker, since people seldom name themselves
    terms: list[str]
    topics: int
    speakers: list[str]  # in the order named
    period: Period | None
    asks_when: bool
    asks_what_was_said: bool
    is_personal: bool
    is_about_now: bool
    is_about_before: bool  # it asks what held until a change


def read_question(query: str, speakers: Collection[str], today: date) -> Question:
    query = query[:_MAX_CHARACTERS]
    named, text = _take_speakers(query, speakers)
    period = period_in(query, today)
    topic = text.replace(period.phrase, " ") if period else text
    folded = fold(query)
    asks_what_was_said = bool(_SAID.search(folded))
    topic = _SAID.sub(" ", fold(topic))
    return Question(
        text=text,
        terms=query_terms(topic) or query_terms(" ".join(named)),
        topics=topics_asked(query_terms(topic)),
        speakers=named,
        is_about_before=bool(_BEFORE.search(folded)),
        period=period,
        asks_when=bool(_WHEN.search(folded)),
        asks_what_was_said=asks_what_was_said,
        is_personal=bool(named or _PERSONAL.search(folded)),
        is_about_now=not (
            period or _PAST.search(folded) or _PAST_TENSE.search(_SAID.sub(" ", folded))
        ),
    )


def is_about_past(query: str, today: date) -> bool:
    """Whether what is no longer true may answer it."""
    query = query[:_MAX_CHARACTERS]
    period = period_in(query, today)
    return bool(_PAST.search(fold(query))) or bool(period and period.spans[0][1] < today)


def is_about_self(query: str) -> bool:
    """Whether it asks for everything, as "What do you know about me?" does."""
    return bool(_SELF.search(fold(query[-200:])))


def _take_speakers(query: str, speakers: Collection[str]) -> tuple[list[str], str]:
    """The speakers named, and the query as the first of them would put it."""
    named: list[str] = []

    def take(match: re.Match[str]) -> str:
        found = _speakers_called(match[1], speakers)
        named.extend(speaker for speaker in found if speaker not in named)
        if not found:
            return match[0]
        subject, possessive = ("I", "my") if named[0] in found else ("you", "your")
        return possessive if match[0] != match[1] else subject

    text = re.sub(r"(\w+)(?:['’]s\b)?", take, query) if speakers else query
    if named:
        text = re.sub(r"\b(?:his|her)\b", "my", re.sub(r"\bs?he\b", "I", text))
    return named, text


def _speakers_called(word: str, speakers: Collection[str]) -> list[str]:
    """By any part of their name, or by a capitalised short form such as "Mel"."""
    folded = fold(word)
    if len(folded) < 2 or (folded in STOP_WORDS and not word[0].isupper()):
        return []
    parts = {speaker: re.findall(r"\w+", fold(speaker)) for speaker in sorted(speakers)}
    exact = [speaker for speaker, names in parts.items() if folded in names]
    if exact or len(folded) < 3 or not word.istitle() or folded in STOP_WORDS:
        return exact
    return [speaker for speaker, names in parts.items() if "".join(names).startswith(folded)]
