"""Keyword statistics over a list of texts, in arrays that are quick to build and to query."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float64]
Flags = NDArray[np.bool_]

_SATURATION = 1.2
_LENGTH_DISCOUNT = 0.5
_PREFIX_LETTERS = 5
# A pair is one 62-bit number: a hash of the term's first letters, a hash of all of it, and a row.
_PREFIX_BITS, _WHOLE_BITS, _ROW_BITS = 28, 12, 22
# A word that only begins like the one asked for is often its inflection in a language that the
# stemmer does not know, or a misspelling.
PREFIX_CREDIT = 0.4


def prefix_of(term: str) -> str:
    """How the terms that partly match this one begin. Empty if none can."""
    return term[:_PREFIX_LETTERS] if len(term) >= _PREFIX_LETTERS and term.isalpha() else ""


def pack(terms: Iterable[str]) -> bytes:
    """Terms as numbers, in which terms that begin alike sort together."""
    return b"".join(map(_packed, terms))


@lru_cache(maxsize=20_000)
def _packed(term: str) -> bytes:
    prefix = crc32(term[:_PREFIX_LETTERS].encode(errors="replace")) >> (32 - _PREFIX_BITS)
    whole = crc32(term.encode(errors="replace")) >> (32 - _WHOLE_BITS)
    return (prefix << _WHOLE_BITS | whole).to_bytes(8, "little")


class Keywords:
    """An inverted index: one sorted array of (term, text) pairs."""

    def __init__(self, texts: Sequence[bytes]) -> None:
        """`texts` come from `pack`."""
        self.lengths = np.array([len(text) // 8 for text in texts], np.int64)
        rows = np.repeat(np.arange(len(texts)), self.lengths)
        self._pairs = np.sort(np.frombuffer(b"".join(texts), "<i8") << _ROW_BITS | rows)

    def counts(self, terms: Sequence[str]) -> Scores:
        """How often each text (a row) holds each term (a column)."""
        counts = np.zeros((len(self.lengths), len(terms)))
        for column, code in enumerate(np.frombuffer(pack(terms), "<i8").tolist()):
            counts[:, column] = self._occurrences(code, code + 1)
            if prefix_of(terms[column]):
                family = code >> _WHOLE_BITS << _WHOLE_BITS
                alike = self._occurrences(family, family + (1 << _WHOLE_BITS)) > 0
                counts[:, column] = np.maximum(counts[:, column], alike * PREFIX_CREDIT)
        return counts

    def novelty(self, lookback: int) -> Scores:
        """How much each text says that the `lookback` texts before it did not, by rarity."""
        pairs, size = self._pairs, len(self.lengths)
        _, term, frequency = np.unique(pairs >> _ROW_BITS, return_inverse=True, return_counts=True)
        is_new = np.diff(pairs, prepend=-lookback - 1) > lookback
        weights = np.log1p(size / frequency)[term] * is_new
        return np.bincount(self._rows(pairs), weights, size).astype(np.float64)

    def _occurrences(self, first: int, end: int) -> NDArray[np.intp]:
        start, stop = self._pairs.searchsorted([first << _ROW_BITS, end << _ROW_BITS])
        return np.bincount(self._rows(self._pairs[start:stop]), minlength=len(self.lengths))

    def _rows(self, pairs: NDArray[np.int64]) -> NDArray[np.int64]:
        return pairs & ((1 << _ROW_BITS) - 1)


def rarity(holders: Scores, texts: int) -> Scores:
    """The inverse document frequency of terms that so many of the texts hold."""
    return np.log1p((texts - holders + 0.5) / (holders + 0.5))


def term_weights(counts: Scores) -> Scores:
    """Each term's share of the query, by how rare it is among these texts."""
    rarities = rarity(np.minimum(counts, 1).sum(axis=0), len(counts))
    return rarities / (rarities.sum() or 1)


def bm25(
    counts: Scores, lengths: NDArray[np.number], weights: Scores, usual_length: float = 0
) -> Scores:
    """About 1 for a text of usual length that holds every term once. That defaults to the mean."""
    relative = lengths / (usual_length or (lengths.sum() or 1) / (len(lengths) or 1))
    damping = _SATURATION * (1 - _LENGTH_DISCOUNT + _LENGTH_DISCOUNT * relative)
    scores: Scores = (counts * (_SATURATION + 1) / (counts + damping[:, None])) @ weights
    return scores


def coverage(counts: Scores, weights: Scores) -> Scores:
    """The share of the query that each text holds."""
    return np.minimum(counts, 1) @ weights


def support(closeness: Scores, covered: Scores) -> Scores:
    """How well each text matches, on a fixed scale: about 0.5 for one that bears on the query.

    Where closeness is NaN, keywords stand in for it.
    """
    return np.where(np.isnan(closeness), covered / 2, closeness) + covered / 2
