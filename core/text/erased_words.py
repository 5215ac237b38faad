"""Finding erased words where they were copied or restated, and cutting them out."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from core.text.sentences import rough_sentences
from core.text.words import terms

FORGOTTEN = "[forgotten]"  # stands where a sentence was cut

Terms = frozenset[str]

_TOKEN = re.compile(r"\w[\w@+.-]*\w")
_LONG_NUMBER = re.compile(r"(?<!\w)\d(?:[,.'’ \u00a0\u202f-]?\d){3,}(?!\w)")
_OF_ONESELF = re.compile(r"\b(?:i|my)\b[^?]*$", re.IGNORECASE)
_OF_THE_READER = re.compile(
    r"\b(?:your|you(?:['’](?:re|ve)| are| were| have| had)(?: an?| been)?) (?=(\w+(?: \w+)?))",
    re.IGNORECASE,
)
_REPEATED = re.compile(rf"{re.escape(FORGOTTEN)}(?:\s*{re.escape(FORGOTTEN)})+")
_SHORT_SENTENCE_TERMS = 3
_LONG_WORD_LETTERS = 6
_TOO_MANY_FOR_CHANCE = 4


def terms_of(text: str) -> Terms:
    return frozenset((*terms(text), *_long_numbers(text)))


def _long_numbers(text: str) -> list[str]:
    """Their digits alone, since a reply may write 73450 as 73,450."""
    return [re.sub(r"\D", "", number) for number in _LONG_NUMBER.findall(text)]


@dataclass(frozen=True)
class ErasedWords:
    sentences: frozenset[Terms] = frozenset()
    giveaways: frozenset[Terms] = frozenset()  # each betrays it alone: a name, a number, a value
    kept: frozenset[Terms] = frozenset()  # statements that stay, and so may be repeated
    personal: Terms = frozenset()  # each betrays it if said of the reader: "you are pregnant"

    @classmethod
    def of(
        cls, texts: Iterable[str], values: Iterable[Terms] = (), kept: Iterable[Terms] = ()
    ) -> "ErasedWords":
        parts = [part for text in texts for part in rough_sentences(text.replace(FORGOTTEN, "\n"))]
        giveaways = {*values, *(one for part in parts for one in _giveaways(part))}
        sentences = frozenset(map(terms_of, parts)) - {frozenset()}
        everything = frozenset[str]().union(*sentences, *giveaways)
        staying = frozenset(one & everything for one in kept)
        telling = (g for g in giveaways if g and not any(g <= one for one in staying))
        own = frozenset[str]().union(*(terms_of(p) for p in parts if _OF_ONESELF.search(p)))
        return cls(sentences, frozenset(telling), staying, own.difference(*staying))

    @classmethod
    def union(cls, parts: Iterable["ErasedWords"]) -> "ErasedWords":
        distinct = set(parts)
        nothing = frozenset[Terms]()
        return cls(
            nothing.union(*(one.sentences for one in distinct)),
            nothing.union(*(one.giveaways for one in distinct)),
            nothing.union(*(one.kept for one in distinct)),
            frozenset[str]().union(*(one.personal for one in distinct)),
        )

    def __bool__(self) -> bool:
        return bool(self._vocabulary)

    @cached_property
    def _vocabulary(self) -> Terms:
        return frozenset[str]().union(*self.sentences, *self.giveaways)

    def are_in(self, sentence: str, asked: Terms = frozenset()) -> bool:
        """Whether a sentence tells some of them. An echo of the question `asked` tells nothing."""
        held = terms_of(sentence.replace(FORGOTTEN, " "))
        if not (held - asked) & self._vocabulary:
            return False
        if any(one <= held and not one <= asked for one in self.giveaways):
            return True
        if self.personal & (terms_of(" ".join(_OF_THE_READER.findall(sentence))) - asked):
            return True
        return any(self._restates(held, erased, asked) for erased in self.sentences)

    def _restates(self, held: Terms, erased: Terms, asked: Terms) -> bool:
        shared = held & erased
        if shared <= asked or any(shared <= one for one in self.kept):
            return False
        is_most = len(shared) > 1 and 2 * len(shared) > min(len(held), len(erased))
        return is_most or shared == held or len(shared - asked) >= _TOO_MANY_FOR_CHANCE

    def found_in(self, text: str, asked: Terms = frozenset()) -> list[str]:
        return [part for part in rough_sentences(text) if self.are_in(part, asked)]

    def cut_from(self, text: str, asked: Terms = frozenset()) -> str:
        """The text, with a mark in place of each sentence that tells some of them."""
        if not self:
            return text
        return replace_parts(text, rough_sentences(text), lambda part: self.are_in(part, asked))

    def mask_names(self, text: str) -> str:
        """For a text that must stay of use: only the names and numbers go."""
        names = frozenset[str]().union(*self.giveaways)

        def mask(token: re.Match[str]) -> str:
            is_name = not (token[0].isalpha() and token[0].islower())
            return FORGOTTEN if is_name and terms_of(token[0]) & names else token[0]

        return _REPEATED.sub(FORGOTTEN, _TOKEN.sub(mask, text))


NO_WORDS = ErasedWords()


def replace_parts(
    text: str, parts: Iterable[str], is_unwanted: Callable[[str], bool], mark: str = FORGOTTEN
) -> str:
    """`parts` are pieces of the text, in order. What lies between them is left as it is."""
    pieces, start = [], 0
    for part in parts:
        at = text.index(part, start)
        pieces += [text[start:at], mark if is_unwanted(part) else part]
        start = at + len(part)
    return _REPEATED.sub(FORGOTTEN, "".join([*pieces, text[start:]]))


def _giveaways(sentence: str) -> list[Terms]:
    """Names, codes and long numbers; and in a short sentence, any long word."""
    tokens = _TOKEN.findall(sentence)
    is_short = len(terms(sentence)) <= _SHORT_SENTENCE_TERMS
    is_heading = not any(token.islower() for token in tokens)

    def stands_out(position: int, token: str) -> bool:
        is_code = "@" in token or sum(map(str.isdigit, token)) >= 3
        is_name = position > 0 and not is_heading and not token.islower() and len(token) > 2
        is_long = is_short and not is_heading and len(token) >= _LONG_WORD_LETTERS
        return is_code or is_name or is_long

    telling = [terms(token) for at, token in enumerate(tokens) if stands_out(at, token)]
    return [*map(frozenset, telling), *(frozenset([one]) for one in _long_numbers(sentence))]
