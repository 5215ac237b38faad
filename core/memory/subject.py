"""Which memories a request to forget is about. Erasure cannot be undone, so this goes by words.

"Forget my address" names an attribute, whose value must be found.
"Forget the bees" names the thing itself.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from core.memory import wording
from core.search.words import sentences, terms
from core.store.memories import Memory

Phrase = frozenset[str]  # terms that must all be present

_FRAMING = frozenset(
    terms(
        "forget erase delete remove wipe clear unlearn stop remember memory please corvid user "
        "person say tell mention know fact information info detail everything thing stuff ever "
        "earlier last message"
    )
)
_LIGHT = frozenset(terms("keep like love enjoy prefer live plan get go want use really now"))
_ATTRIBUTES = {
    terms(attribute)[0]: frozenset(terms(f"{attribute} {stated_as}"))
    for attribute, stated_as in {
        "name": "",
        "address": "live street road avenue location",
        "location": "live moved",
        "city": "live moved location",
        "live": "moved location address",
        "birthday": "born",
        "age": "old",
        "job": "work employer",
        "work": "job employer",
        "employer": "work",
        "phone": "mobile cell",
        "number": "phone mobile",
        "email": "",
        "allergy": "allergic",
        "salary": "earn",
        "pet": "dog cat",
    }.items()
}
_ASKS_FOR_VALUE = re.compile(r"\b(?:where|when|who|which|my|user['’]s)\b", re.IGNORECASE)
_OPENS_WITH_MY = re.compile(r"(?:[^,]{0,30}(?:, | that ))?(?:my|our) (\w+)", re.IGNORECASE)
_STILL_THE_WRITER = frozenset(terms("home new old current full real first last name hobby"))
_NAMING = re.compile(r"\b(?:called|named|name(?: is|['’]s)) +([\w-]+)", re.IGNORECASE)
_NAMED = re.compile(r"(?<=[\w,:] )(?:(?!I\b)[A-ZÀ-Þ\d+][\w@+-]*(?:\.\w+)* ?)+|\S+@\S+")
_CODE_LIKE = re.compile(r"@|\d.*\d.*\d|\d+ \w+ \w")
_DATE = re.compile(r"(?:19|20)\d\d ?")
_SAME_STEM_FROM = 6


@dataclass(frozen=True)
class Subject:
    wanted: Phrase
    is_attribute: bool

    @classmethod
    def of(cls, request: str) -> "Subject":
        wanted = frozenset(terms(request)) - _FRAMING
        names_attribute = bool(wanted & _ATTRIBUTES.keys()) and not wording.names(request)
        bare = len(wanted) == 1 and wanted <= _ATTRIBUTES.keys()
        return cls(wanted, bare or (names_attribute and bool(_ASKS_FOR_VALUE.search(request))))

    @property
    def phrase(self) -> Phrase:
        """What another text must hold to be about the same thing."""
        return self.wanted - _LIGHT or self.wanted

    def sentences_in(self, memory: Memory) -> list[str]:
        """Those of the memory's statements that are about this subject."""
        if memory.kind == "fact":
            labelled = " ".join([memory.text, memory.key, *memory.tags * (not self.is_attribute)])
            return [memory.text] if self._is_in(labelled) else []
        return [part for part in sentences(memory.text) if self._is_in(part)]

    def is_spread_over(self, memory: Memory) -> bool:
        """Whether a text has all the words, though no one sentence does."""
        has_all = len(self.phrase) > 1 and self.phrase <= set(terms(memory.text))
        return has_all and not self.is_attribute

    def _is_in(self, sentence: str) -> bool:
        held = set(terms(sentence))
        names_another = bool(_NAMING.search(sentence)) and len(self.wanted) > 1
        if names_another or "call me" in sentence.lower():
            held.add("name")
        has_all = all(self._has(term, held) for term in self.phrase)
        return bool(self.phrase) and has_all and not self._is_about_another(sentence)

    def _has(self, term: str, held: set[str]) -> bool:
        forms = _ATTRIBUTES.get(term, {term}) if self.is_attribute else {term}
        return not held.isdisjoint(forms) or any(_share_a_stem(term, other) for other in held)

    def _is_about_another(self, sentence: str) -> bool:
        """To "forget where I live", "My sister lives in Rome" is about someone else."""
        opening = _OPENS_WITH_MY.match(sentence)
        if not opening or not (self.is_attribute or self.wanted & _LIGHT):
            return False
        topic = set(terms(opening[1])) - _STILL_THE_WRITER
        return bool(topic) and not any(self._has(term, topic) for term in self.wanted)


def _share_a_stem(one: str, other: str) -> bool:
    """As "allergi" and "allerg" do, which the stemmer keeps apart."""
    short, long = sorted((one, other), key=len)
    return len(short) >= _SAME_STEM_FROM and long[:-1] == short and long.isalpha()


def identifiers(texts: Iterable[str]) -> set[Phrase]:
    """What stands for the forgotten thing wherever it appears: its given name, or a long number."""
    found = []
    for text in texts:
        found += _NAMING.findall(text)
        runs = _NAMED.findall(text)
        found += [run for run in runs if _CODE_LIKE.search(run) and not _DATE.fullmatch(run)]
    return _phrases(found)


def hints(texts: Iterable[str], subject: Subject) -> set[Phrase]:
    """What may stand for it: any name in its sentences, or the rest of a short sentence."""
    found: set[Phrase] = set()
    for text in texts:
        runs = _NAMED.findall(text)
        found |= _phrases([*runs, *(re.sub(r"\b\d+\b", "", run) for run in runs)])
        own = {form for term in subject.wanted for form in _ATTRIBUTES.get(term, {term})}
        found |= _phrases([text], without=own | _LIGHT | _FRAMING)
    return found


def _phrases(texts: Iterable[str], without: Iterable[str] = ()) -> set[Phrase]:
    phrases = (frozenset(terms(text)).difference(without) for text in texts)
    return {phrase for phrase in phrases if len("".join(phrase)) > 2}


def mentions(text: str, phrases: Iterable[Phrase]) -> bool:
    held = set(terms(text))
    return any(phrase <= held for phrase in phrases)
