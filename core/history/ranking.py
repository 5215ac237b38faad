"""Ranking chat. A thread is scored as a whole, since an answer is spread over its messages."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from core.history.units import THREAD, UNANSWERED, with_name_parts
from core.search.catalog import Searchable, numbers
from core.search.deps import SearchDeps
from core.search.embeddings import Vectors, from_bytes
from core.search.keywords import Scores, coverage, rarity, support
from core.store import chunks, full_text
from core.store.chunks import StoredChunk
from core.store.indexing import DOCUMENTS
from core.text.words import terms

_QUERY_TERMS = 60
_CANDIDATES = 50  # by keywords, and as many by meaning
_CHUNKS_A_THREAD = 8
# These were tuned on one public channel, and `corvid eval chat` reports on another.
_KEYWORDS = 0.5  # beside meaning
_RARITY_POWER = 1.5  # people's questions are wordy, and their few rare words carry them
_LATER_IN_THREAD = 0.06  # threads drift from their subject
_UNANSWERED = 0.2
_SATURATION, _LENGTH_DISCOUNT = 1.6, 0.85  # of BM25: threads vary in length more than passages
_THREAD_LENGTH = 1.5  # in chunks
_SHRINKAGE = 0.01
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
    relative = lengths / (_THREAD_LENGTH * listing.lengths.mean() or 1)
    damping = _SATURATION * (1 - _LENGTH_DISCOUNT + _LENGTH_DISCOUNT * relative)
    keywords = (counts * (_SATURATION + 1) / (counts + damping[:, None])) @ weights
    covered = coverage(counts, _shares(rarities))
    meanings = _meanings(deps, [chunk for unit in units for chunk in unit], vector)
    matches = [
        _match(unit, query, set(wanted), meanings, float(keyword), float(share))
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
    unit: list[StoredChunk],
    query: str,
    wanted: set[str],
    meanings: dict[int, tuple[float, float]],
    keywords: float,
    covered: float,
) -> Match:
    # Until a chunk is embedded, its keywords stand in for its meaning.
    unembedded = (np.nan, min(keywords, 1) / 2)
    closeness, meaning = np.array([meanings.get(chunk.id, unembedded) for chunk in unit]).T
    meaning[1:] -= _LATER_IN_THREAD
    held = np.array([len(wanted.intersection(chunk.terms.split())) for chunk in unit])
    best = int(np.argmax(meaning + _KEYWORDS * held / max(len(wanted), 1)))
    is_unanswered = unit[best].terms.endswith(UNANSWERED)
    score = meaning.max() + _KEYWORDS * keywords - _UNANSWERED * is_unanswered
    has_meaning = not closeness[best] < _SOME_MEANING or bool(_NAME_OR_CODE.search(query))
    is_supported = support(closeness, np.full(len(unit), covered)).max() >= _RELEVANT
    return Match(unit[best], float(score) * _SCALE, bool(has_meaning and is_supported))


def _meanings(
    deps: SearchDeps, candidates: list[StoredChunk], vector: Vectors | None
) -> dict[int, tuple[float, float]]:
    """By id: how close each embedded chunk is to the query, and the same for ranking.

    A team's chat is mostly about one field. For ranking, the vectors are also compared after
    whitening, which plays down what all the candidates have in common.
    """
    model = deps.embedder.name
    known = {c.id: c.embedding for c in candidates if c.embedding and c.embedding_model == model}
    if vector is None or not known:
        return {}
    rows = from_bytes(list(known.values()))
    closeness = ranked = deps.embedder.closeness((rows @ vector).astype(np.float64))
    if len(rows) >= _CANDIDATES:
        spread = rows.T @ rows / len(rows) + _SHRINKAGE * np.eye(len(vector), dtype=np.float32)
        both = np.vstack([rows, vector])
        mapped = np.linalg.solve(spread, both.T).T
        norms = np.sqrt((both * mapped).sum(axis=1))
        ranked = (closeness + mapped[:-1] @ vector / (norms[:-1] * norms[-1])) / 2
    return dict(zip(known, zip(closeness.tolist(), ranked.tolist(), strict=True), strict=True))


def _shares(weights: Scores) -> Scores:
    shares: Scores = weights / (weights.sum() or 1)
    return shares
