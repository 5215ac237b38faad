"""Which memories a request to forget is about. Erasure cannot be undone, so this goes by words.

"Forget my address" names an attribute, whose value must be found.
"Forget the bees" names the thing itself.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from core.memory import wording
from core.store.memories import Memory
from core.text.sentences import rough_sentences
from core.text.words import terms

Phrase = frozenset[str]  # terms that must all be present

_FRAMING = frozenset(
    terms(
        "forget erase delete remove wipe clear unlearn stop remember memory please corvid user "
        "person say tell mention know fact information info detail everything thing stuff ever "
        "earlier last message ask question previous"
    )
)
_LIGHT = frozenset(
    terms(
        "keep like love enjoy prefer live plan get go want use really now call hobby habit trip "
        "preference"
    )
)
_I = r"\b(?:i|we)(?:['’]m|['’]ve| am| are| have| now| still| just| currently| also)* "
_HOME = rf"{_I}(?:live|living|based|moved to|relocated)\b"
_JOB = rf"{_I}(?:work(?:ing)? (?:at|for|as)|employed)\b"
_PHONE = r"\b(?:my (?:number|phone|mobile|cell) is|(?:reach|call|text|ring) me (?:on|at) [+(\d])"
# How people state an attribute without naming it, and the keys of the facts that hold it.
_STATED_AS = {
    "name": r"\bcall me (?!on\b|at\b|tomorrow|later|back|when|if)|\bi go by\b|\bi['’]?m called\b",
    "address": rf"{_HOME}|^location:",
    "location": _HOME,
    "city": rf"{_HOME}|^location:",
    "live": rf"{_HOME}|^location:|\bmy (?:home )?address\b",
    "birthday": r"\bi was born (?:on|in \d)",
    "age": rf"{_I}\d+ years old",
    "job": _JOB,
    "work": rf"{_JOB}|^(?:job|employer):",
    "employer": _JOB,
    "phone": _PHONE,
    "number": _PHONE,
    "email": r"\b(?:reach|mail) me at \S+@",
    "allergy": r"\ballergic\b",
    "salary": rf"{_I}(?:earn|paid)\b",
    "pet": r"\b(?:my|our|have an?) (?:dog|cat|puppy|kitten|parrot|rabbit)\b",
}
_ATTRIBUTES = {terms(name)[0]: re.compile(form, re.IGNORECASE) for name, form in _STATED_AS.items()}
_AFTER_MY = re.compile(r"(?:\b(?:my|our) |^(?=\S+:))(?=((?:[\w'’-]+ ?){1,4}))", re.IGNORECASE)
_ASKS_FOR_VALUE = re.compile(r"\b(?:where|when|who|which|my|user['’]s)\b", re.IGNORECASE)
_OPENS_WITH_MY = re.compile(r"(?:[^,]{0,30}(?:, | that ))?(?:my|our) (\w+)", re.IGNORECASE)
_STILL_THE_WRITER = frozenset(terms("home new old current full real first last name hobby"))
_NAMING = re.compile(
    r"(?:\b(?:is|are|was) called|\bnamed|\bname(?: is|['’]s)"
    r"|\b(?:an?|my|our) (?:\w+ ){1,2}called(?= (?-i:[A-Z]))) ([\w-]+)",
    re.IGNORECASE,
)
_EMAIL = re.compile(r"[\w.+-]{1,64}@[\w.-]+")
_NAMED = re.compile(r"(?<=[\w,:] )(?:(?!I\b)[A-ZÀ-Þ\d+][\w@+-]*(?:\.\w+)* ?)+|\S{1,64}@\S+")
_CODE_LIKE = re.compile(r"@|\d.*\d.*\d|\d+ \w+ \w")
_DATE = re.compile(r"(?:19|20)\d\d ?")
_SAME_STEM_FROM = 6


@dataclass(frozen=True)
class Subject:
    wanted: Phrase
    is_attribute: bool
    names_the_thing: bool  # as "bees" does, and "my locker" does not

    @classmethod
    def of(cls, request: str) -> "Subject":
        wanted = frozenset(terms(request)) - _FRAMING
        names_attribute = bool(wanted & _ATTRIBUTES.keys()) and not wording.names(request)
        bare = len(wanted) == 1 and wanted <= _ATTRIBUTES.keys()
        asks_for_value = bool(_ASKS_FOR_VALUE.search(request))
        is_attribute = bare or (names_attribute and asks_for_value)
        return cls(wanted, is_attribute, not (is_attribute or asks_for_value))

    @property
    def phrase(self) -> Phrase:
        """What another text must hold to be about the same thing."""
        return self.wanted - _LIGHT or self.wanted

    def sentences_in(self, memory: Memory) -> list[str]:
        """Those of the memory's statements that are about this subject."""
        if memory.kind == "fact":
            topic = " ".join(memory.tags * (not self.is_attribute))
            is_about = self.is_in(f"{memory.key}: {memory.text} {memory.value} {topic}")
            return [memory.text] if is_about and not self._is_about_another(memory.text) else []
        parts = rough_sentences(memory.text)
        return [part for part in parts if self.is_in(part) and not self._is_about_another(part)]

    def is_spread_over(self, memory: Memory) -> bool:
        """Whether a text has all the words, though no one sentence does."""
        return len(self.phrase) > 1 and not self.is_attribute and self.is_in(memory.text)

    def is_a_name_in(self, texts: Iterable[str]) -> bool:
        return self.names_the_thing and any(self.phrase <= wording.names(text) for text in texts)

    def is_a_value_in(self, statement: str) -> bool:
        """As "diabetes" is in "I have diabetes", and "manager" is not in "My manager is Dana"."""
        owned = terms(" ".join(_AFTER_MY.findall(statement)))
        return not self.is_attribute and self.phrase.isdisjoint(owned)

    def rest_of(self, statement: str) -> Phrase:
        """What a statement says of the subject."""
        return frozenset(terms(statement)) - self.wanted - _LIGHT - _FRAMING

    def is_in(self, sentence: str) -> bool:
        return bool(self.phrase) and all(self._has(term, sentence) for term in self.phrase)

    def _has(self, term: str, sentence: str) -> bool:
        if not (self.is_attribute and term in _ATTRIBUTES):
            return _is_among(term, terms(sentence))
        if term == "name" and len(self.wanted) > 1 and _NAMING.search(sentence):
            return True
        # "My address" is theirs, and "we should address the bug" is not.
        owned = terms(" ".join(_AFTER_MY.findall(sentence)))
        return term in owned or bool(_ATTRIBUTES[term].search(sentence))

    def _is_about_another(self, sentence: str) -> bool:
        """To "forget where I live", "My sister lives in Rome" is about someone else."""
        opening = _OPENS_WITH_MY.match(sentence)
        if not opening or not (self.is_attribute or self.wanted & _LIGHT):
            return False
        topic = set(terms(opening[1])) - _STILL_THE_WRITER
        if not topic or any(_is_among(term, topic) for term in self.wanted):
            return False
        stated = (_ATTRIBUTES[term].match(sentence) for term in self.wanted & _ATTRIBUTES.keys())
        return not any(stated)


def _is_among(term: str, held: Iterable[str]) -> bool:
    """The stemmer keeps "allergi" and "allerg" apart, and "colour" and "color"."""

    def is_alike(other: str) -> bool:
        short, long = sorted((term.replace("our", "or"), other.replace("our", "or")), key=len)
        is_one_longer = len(short) >= _SAME_STEM_FROM and long[:-1] == short and long.isalpha()
        return term == other or (len(short) > 4 and short == long) or is_one_longer

    return any(map(is_alike, held))


def identifiers(texts: Iterable[str]) -> set[Phrase]:
    """What stands for the forgotten thing wherever it appears: its given name, or a long number."""
    texts = list(texts)
    found = given_names(texts)
    for text in texts:
        runs = _NAMED.findall(text)
        found += [run for run in runs if _CODE_LIKE.search(run) and not _DATE.fullmatch(run)]
    return _phrases(found)


def given_names(texts: Iterable[str]) -> list[str]:
    return [name for text in texts for name in _NAMING.findall(text)]


def _phrases(texts: Iterable[str]) -> set[Phrase]:
    phrases = (frozenset(terms(text)) for text in texts)
    return {phrase for phrase in phrases if len("".join(phrase)) > 2}


def mentions(text: str, phrases: Iterable[Phrase]) -> bool:
    held = set(terms(text))
    return any(phrase <= held for phrase in phrases)


def names_one_of(statement: str, phrases: set[Phrase]) -> bool:
    """Like `mentions`, but an email address is one word: ana@example.org does not name Ana."""
    addresses = _phrases(_EMAIL.findall(statement))
    return bool(addresses & phrases) or mentions(_EMAIL.sub("", statement), phrases)
