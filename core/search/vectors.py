"""What the embedded Qdrant and a Qdrant server have in common."""

from collections.abc import Callable, Iterable
from heapq import nlargest
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from core.store.indexing import CORPORA, Corpus

Ids = NDArray[np.int64]  # of rows, in ascending order
# The nearest so many points with their similarities: of the points named, or with None of all.
Top = Callable[[int, list[int] | None], list[tuple[int, float]]]

# To name more points in a filter takes longer than to fetch extra results and drop the unwanted.
_MOST_NAMED = 5_000
_WIDENING = 4


def point_of(corpus: Corpus, row_id: int) -> int:
    """Memories and chunks are numbered apart, and share a collection."""
    return row_id * len(CORPORA) + CORPORA.index(corpus)


def row_of(point: int) -> int:
    return point // len(CORPORA)


def nearest_among(top: Top, corpus: Corpus, wanted: Ids, limit: int) -> dict[int, float]:
    """The `limit` nearest of the wanted rows, however many others are nearer."""
    if len(wanted) <= _MOST_NAMED:
        named = [point_of(corpus, row_id) for row_id in wanted.tolist()]
        return {row_of(point): score for point, score in top(limit, named)} if named else {}
    count = 2 * limit
    while True:
        found = top(count, None)
        ours = [pair for pair in found if point_of(corpus, row_of(pair[0])) == pair[0]]
        is_wanted = among(np.array([row_of(point) for point, _ in ours], np.int64), wanted)
        kept = [(row_of(ours[at][0]), ours[at][1]) for at in np.flatnonzero(is_wanted)]
        if len(kept) >= limit or len(found) < count:
            return best(kept, limit)
        count *= _WIDENING


def among(ids: NDArray[np.int64], wanted: Ids) -> NDArray[np.bool_]:
    """Which of `ids` are wanted, in time that hardly depends on how many are."""
    if not len(wanted):
        return np.zeros(len(ids), bool)
    found: NDArray[np.bool_] = wanted.take(wanted.searchsorted(ids), mode="clip") == ids
    return found


def best(similarities: Iterable[tuple[int, float]], limit: int) -> dict[int, float]:
    return dict(nlargest(limit, similarities, key=itemgetter(1)))
