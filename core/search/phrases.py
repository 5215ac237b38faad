"""A closer reading of a few passages: do the query's words stand together there?"""

from collections.abc import Mapping
from itertools import pairwise

from core.text.sentences import rough_sentences
from core.text.words import stem, words

_MAX_QUERY_WORDS = 60


class Phrasing:
    def __init__(self, query: str, weights: Mapping[str, float]) -> None:
        """`weights` gives each term's share of the query."""
        self._weights = weights
        self._pairs = set(pairwise(_stems(query)[:_MAX_QUERY_WORDS]))

    def match(self, text: str) -> tuple[float, float]:
        """The share of the query in the best sentence or two, and of its word pairs in the text."""
        parts = [_stems(sentence) for sentence in rough_sentences(text)]
        held = [self._weights.keys() & part for part in parts]
        # The sentence before often names what this one calls "it".
        shares = [
            (self._share(own) + self._share(own | before)) / 2
            for before, own in pairwise([set(), *held])
        ]
        pairs = {pair for part in parts for pair in pairwise(part)} & self._pairs
        return max(shares, default=0), len(pairs) / (len(self._pairs) + 1)

    def _share(self, terms: set[str]) -> float:
        return sum(self._weights[term] for term in terms)


def _stems(text: str) -> list[str]:
    return [stem(word) for word in words(text)]
