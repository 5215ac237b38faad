"""The first stage of a search: a rough score for every chunk, from the indexes alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from core.knowledge.query import Query, Wording
from core.knowledge.scoring import CONTEXT, Weights
from core.search.catalog import Listing, Searchable, numbers
from core.search.deps import SearchDeps
from core.search.keywords import PREFIX_CREDIT, Scores, prefix_of, rarity
from core.store import full_text
from core.store.full_text import Lookup
from core.store.indexing import DOCUMENTS
from core.text.index_terms import KEY_TABLE, adjacent_pairs, as_name
from core.text.words import terms

Rows = NDArray[np.intp]  # positions in a listing

_NEAREST = 100
_MEANING, _KEYWORDS, _NAMED, _TITLED, _KEY_TABLE = 1.9, 1.2, 0.5, 0.45, 0.25
_MOST_PAIRS = 60
_CHUNKS_A_PAGE = 8
# A term that this many chunks hold is no misspelling, and its other forms would be slow to list.
_COMMON = 2_000
_SHORT_DOCUMENT = 12  # chunks; for such a one it is enough that its name is among its keywords


@dataclass(frozen=True)
class Candidates:
    ids: list[int]  # the best first
    standing: Scores  # what each gains from its document's name and its page's title
    weights: Weights


def find_candidates(
    deps: SearchDeps, searchable: Searchable, query: Query, count: int
) -> Candidates:
    """Blocks."""
    listing, question, context = searchable.chunks, query.question, query.context
    wanted = list(dict.fromkeys([*question.terms, *context.terms]))
    holders = dict(zip(wanted, _holders(deps, listing, list(map(Lookup, wanted))), strict=True))
    alike = _alike(deps, listing, {term: holders[term] for term in question.terms})
    standing, naming = _named(deps, listing, question.terms)
    if listing.pages.any():
        standing += _titled(deps, listing, question)

    def weighed(found: Sequence[str]) -> Scores:
        held = [len(holders[term]) + PREFIX_CREDIT * len(alike.get(term, ())) for term in found]
        return rarity(np.array(held, float), len(listing))

    lengths = float(listing.lengths.mean())
    weights = Weights.of(weighed(question.terms), weighed(context.terms), lengths, naming)
    rough = np.zeros(len(listing), np.float32)
    for term, weight in zip(question.terms, weights.ranking, strict=True):
        rough[holders[term]] += _KEYWORDS * weight
        if term in alike:
            rough[alike[term]] += _KEYWORDS * PREFIX_CREDIT * weight
    for term, weight in zip(context.terms, weights.context, strict=True):
        rough[holders[term]] += _KEYWORDS * CONTEXT * weight
    by_keywords = _best(rough + standing, count // 2)
    _add_meaning(deps, searchable, query, rough)
    rough += standing
    rows = np.union1d(by_keywords, _best(rough, count))
    rows = rows[np.argsort(-rough[rows], kind="stable")]
    return Candidates(listing.ids[rows].tolist(), standing[rows].astype(float), weights)


def _holders(deps: SearchDeps, listing: Listing, lookups: Sequence[Lookup]) -> list[Rows]:
    found = deps.db.run(full_text.holders, lookups) if lookups else []
    return [listing.rows_of(numbers(ids)) for ids in found]


def _alike(deps: SearchDeps, listing: Listing, holders: dict[str, Rows]) -> dict[str, Rows]:
    """The chunks that lack a term, but hold one that begins like it."""
    rare = [term for term, rows in holders.items() if len(rows) < _COMMON and prefix_of(term)]
    found = _holders(deps, listing, [Lookup(prefix_of(term), is_prefix=True) for term in rare])
    return {
        term: rows[~np.isin(rows, holders[term])] for term, rows in zip(rare, found, strict=True)
    }


def _named(
    deps: SearchDeps, listing: Listing, wanted: Sequence[str]
) -> tuple[NDArray[np.float32], Scores]:
    """How well the question names each chunk's document, and how far each term serves as a name."""
    gain, naming = np.zeros(len(listing), np.float32), np.zeros(len(wanted))
    lookups = [Lookup(as_name(term)) for term in wanted]
    for column, rows in enumerate(_holders(deps, listing, lookups)):
        if len(rows):
            longest = np.unique(listing.documents[rows], return_counts=True)[1].max()
            naming[column] = max(0, 1 - _SHORT_DOCUMENT / longest)
            gain[rows] += _NAMED * naming[column] * (1 - len(rows) / len(listing))
    return gain, naming


def _titled(deps: SearchDeps, listing: Listing, question: Wording) -> NDArray[np.float32]:
    """How much of a page's title the question says, by its rarity."""
    gain = np.zeros(len(listing), np.float32)
    pairs = adjacent_pairs(terms(question.text))[:_MOST_PAIRS]
    key_tables, *titled = _holders(deps, listing, list(map(Lookup, [KEY_TABLE, *pairs])))
    for tops in filter(len, titled):
        own, highest = rarity(np.array([len(tops), 1.0]), len(listing))
        gain[_whole_pages(listing, tops)] += _TITLED * own / highest
    # "Is the firm short of cash in 2024?" shares no word with the balance sheet that answers it.
    gain[_whole_pages(listing, key_tables)] += _KEY_TABLE * question.has_figure
    return gain


def _whole_pages(listing: Listing, tops: Rows) -> Rows:
    following = np.minimum(tops[:, None] + np.arange(_CHUNKS_A_PAGE), len(listing) - 1)
    is_on_page = listing.pages[following] == listing.pages[tops, None]
    is_on_page &= listing.documents[following] == listing.documents[tops, None]
    rows: Rows = following[is_on_page]
    return rows


def _add_meaning(
    deps: SearchDeps, searchable: Searchable, query: Query, rough: NDArray[np.float32]
) -> None:
    """Each of the nearest chunks gains by how much nearer it is than the last of them."""
    listing, vector = searchable.chunks, query.question.vector
    if vector is None:
        return
    if query.context.vector is not None:
        vector = vector + CONTEXT * query.context.vector
    nearest = deps.index.nearest(DOCUMENTS, searchable.audiences, listing.ids, vector, _NEAREST)
    if nearest:
        similarity = deps.embedder.closeness(np.array(list(nearest.values())))
        rows = listing.rows_of(np.array(list(nearest)))
        rough[rows] += _MEANING * (similarity - similarity.min() + 0.05)


def _best(scores: NDArray[np.float32], count: int) -> Rows:
    """Those above zero. Of equals the newest are taken, since in chat many are equal."""
    rows = np.flatnonzero(scores > 0)
    if len(rows) > count:
        rows = rows[scores[rows] >= np.partition(scores[rows], -count)[-count]]
    best: Rows = rows[np.argsort(scores[rows], kind="stable")[-count:]]
    return best
