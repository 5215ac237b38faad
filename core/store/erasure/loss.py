"""What a row is told when something that it came from is erased, and what it answers."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from core.text.erased_words import NO_WORDS, ErasedWords
from core.types.events import Evidence


@dataclass(frozen=True)
class Loss:
    erased: frozenset[str] = frozenset()  # the refs of its sources that are gone
    rewritten: frozenset[str] = frozenset()  # and of those that lost some of their text
    words: ErasedWords = NO_WORDS
    unread: frozenset[str] = frozenset()  # of those refs, the ones whose text is not in `words`
    evidence: tuple[Evidence, ...] = ()  # what a running turn read of them, and has yet to store

    @property
    def refs(self) -> frozenset[str]:
        return self.erased | self.rewritten

    @classmethod
    def union(cls, losses: Iterable["Loss"]) -> "Loss":
        parts, nothing = list(losses), frozenset[str]()
        return cls(
            nothing.union(*(one.erased for one in parts)),
            nothing.union(*(one.rewritten for one in parts)),
            ErasedWords.union(one.words for one in parts),
            nothing.union(*(one.unread for one in parts)),
            tuple(item for one in parts for item in one.evidence),
        )


class Fate(Enum):
    UNCHANGED = auto()
    TRACE_REDACTED = auto()  # of a turn, whose question and answer stand
    REWRITTEN = auto()
    ERASED = auto()


@dataclass(frozen=True)
class Outcome:
    fate: Fate
    words: ErasedWords = NO_WORDS  # further words that the row was found to hold
