"""Ranking chat. A thread is scored as a whole, since an answer is spread over its messages."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from core.history.units import TALK, THREAD, with_name_parts
from core.search.catalog import Searchable, numbers
from core.search.deps import SearchDeps
from core.search.embeddings import Vectors, from_bytes
from core.search.keywords import Scores, bm25, coverage, rarity, support
from core.store import chunks, full_text
from core.store.chunks import StoredChunk
from core.store.indexing import DOCUMENTS
from core.text.words import terms

_QUERY_TERMS = 60
_CANDIDATES = 50  # by keywords, and as many by meaning
_CHUNKS_A_THREAD = 8
# These were tuned on one public channel, and `corvid eval chat` reports on another.
_KEYWORDS = 0.6  # beside meaning
_RARITY_POWER = 1.5  # people's questions are wordy, and their few rare words carry them
_LATER_IN_THREAD = 0.06  # threads drift from their subject
_UNANSWERED = 0.1
_SCALE = 1.9  # to that of documents' scores
_RELEVANT, _SOME_MEANING = 0.46, 0.2
_NAME_OR_CODE = re.compile(r"\w \W?[A-Z]\w|\d|\w[_.]\w")


@dataclass(frozen=True)
class Match:
    chunk: StoredChunk  # of a thread, its best
    score: float
    is_relevant: bool


def rank(
    deps: SearchDeps, searchable: Searchable, query: str, vector: Vectors | None, count: int
) -> list[Match]:
    """The best first. Blocks."""
    listing = searchable.chunks
    counted = Counter(term[: full_text.LONGEST_TERM] for term in terms(with_name_parts(query)))
    wanted = list(counted)[:_QUERY_TERMS]
    found = deps.db.run(full_text.holders, [full_text.Lookup(term) for term in wanted])
    holders = [listing.rows_of(numbers(ids)) for ids in found]
    held = np.array([len(rows) for rows in holders], float)
    rarities = rarity(held, len(listing))
    weights = _shares(rarities**_RARITY_POWER * np.sqrt([counted[t] for t in wanted]) * (held > 0))
    rough = np.zeros(len(listing))
    for rows, weight in zip(holders, weights, strict=True):
        rough[rows] += weight
    units = _units(deps, searchable, rough, vector, count + _CANDIDATES)
    if not units:
        return []
    tallies = [Counter(term for one in unit for term in one.terms.split()) for unit in units]
    counts = np.array([[tally[term] for term in wanted] for tally in tallies], float)
    lengths = np.array([tally.total() for tally in tallies], float)
    keywords = bm25(counts, lengths, weights, float(listing.lengths.mean()) * 1.5)
    covered = coverage(counts, _shares(rarities))
    matches = [
        _match(deps, unit, query, set(wanted), vector, float(keyword), float(share))
        for unit, keyword, share in zip(units, keywords, covered, strict=True)
    ]
    return sorted(matches, key=lambda one: (one.score, one.chunk.id), reverse=True)[:count]


def _units(
    deps: SearchDeps, searchable: Searchable, rough: Scores, vector: Vectors | None, count: int
) -> list[list[StoredChunk]]:
    """Each candidate alone, or with the start of its thread."""
    listing = searchable.chunks
    rows = np.flatnonzero(rough)
    # Of chunks that hold the same words, a short one says more of them.
    order = rough[rows] / (1 + listing.lengths[rows] / (8 * listing.lengths.mean() + 1))
    ids = set(listing.ids[rows[np.argsort(order, kind="stable")[-count:]]].tolist())
    if vector is not None:
        ids |= set(deps.index.nearest(DOCUMENTS, searchable.audiences, listing.ids, vector, count))
    stored = deps.db.run(chunks.by_id, sorted(ids))
    threads = {one.document_id for one in stored.values() if one.source == THREAD}
    siblings = defaultdict(list)
    for row in np.flatnonzero(np.isin(listing.documents, list(threads))).tolist():
        siblings[listing.documents[row]].append(int(listing.ids[row]))
    more = {id for own in siblings.values() for id in own[:_CHUNKS_A_THREAD]} - ids
    stored |= deps.db.run(chunks.by_id, sorted(more))
    units = defaultdict(list)
    for id, chunk in sorted(stored.items()):
        units[(chunk.document_id, 0 if chunk.source == THREAD else id)].append(chunk)
    return list(units.values())


def _match(
    deps: SearchDeps,
    unit: list[StoredChunk],
    query: str,
    wanted: set[str],
    vector: Vectors | None,
    keywords: float,
    covered: float,
) -> Match:
    closeness = np.array([_closeness(deps, chunk, vector) for chunk in unit])
    # Until a chunk is embedded, its keywords stand in for its meaning.
    meaning = np.where(np.isnan(closeness), min(keywords, 1) / 2, closeness)
    meaning[1:] -= _LATER_IN_THREAD
    held = np.array([len(wanted.intersection(chunk.terms.split())) for chunk in unit])
    best = int(np.argmax(meaning + _KEYWORDS * held / max(len(wanted), 1)))
    chunk = unit[best]
    is_unanswered = chunk.source == TALK and "?" in chunk.text and "\n" not in chunk.text
    score = meaning.max() + _KEYWORDS * keywords - _UNANSWERED * is_unanswered
    has_meaning = not closeness[best] < _SOME_MEANING or bool(_NAME_OR_CODE.search(query))
    is_supported = support(closeness, np.full(len(unit), covered)).max() >= _RELEVANT
    return Match(chunk, float(score) * _SCALE, bool(has_meaning and is_supported))


def _closeness(deps: SearchDeps, chunk: StoredChunk, vector: Vectors | None) -> float:
    if vector is None or not chunk.embedding or chunk.embedding_model != deps.embedder.name:
        return float("nan")
    return deps.embedder.closeness(float(from_bytes([chunk.embedding])[0] @ vector))


def _shares(weights: Scores) -> Scores:
    shares: Scores = weights / (weights.sum() or 1)
    return shares
