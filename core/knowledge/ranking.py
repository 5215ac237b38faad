"""Ranking the chunks that a search may see."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.search.catalog import Listing, Searchable, numbers
from core.search.deps import SearchDeps
from core.search.embeddings import Vectors, from_bytes
from core.search.keywords import Keywords, Scores, bm25, coverage, pack, support
from core.search.phrases import Phrasing
from core.store import chunks, full_text
from core.store.chunks import StoredChunk
from core.store.indexing import DOCUMENTS
from core.text.words import query_terms

_NEAREST = 100
_CANDIDATES = 40
_MEANING, _KEYWORDS, _SENTENCE, _PHRASES = 1.9, 0.2, 0.75, 0.55


@dataclass
class Hit:
    chunk: StoredChunk
    score: float
    closeness: float
    support: float


def rank(
    deps: SearchDeps, searchable: Searchable, query: str, vector: Vectors | None, count: int
) -> list[Hit]:
    """Blocks."""
    listing, wanted = searchable.chunks, query_terms(query)
    lookups = [full_text.Lookup(term[: full_text.LONGEST_TERM]) for term in wanted]
    lookups += [full_text.Lookup(term[:5], len(term) >= 5 and term.isalpha()) for term in wanted]
    found = [listing.rows_of(numbers(one)) for one in deps.db.run(full_text.holders, lookups)]
    exact, alike = found[: len(wanted)], found[len(wanted) :]
    holders = np.array([0.6 * len(a) + 0.4 * len(b) for a, b in zip(exact, alike, strict=True)])
    weights = np.log1p((len(listing) - holders + 0.5) / (holders + 0.5))
    weights /= weights.sum() or 1
    rough = np.zeros(len(listing))
    for rows, similar, weight in zip(exact, alike, weights, strict=True):
        rough[rows] += 0.3 * weight
        rough[similar] += 0.2 * weight
    nearest = {}
    if vector is not None:
        nearest = deps.index.nearest(DOCUMENTS, searchable.audiences, listing.ids, vector, _NEAREST)
        rough[listing.rows_of(np.array(list(nearest), np.int64))] += [
            1e-6 + one - min(nearest.values()) for one in nearest.values()
        ]
    rows = np.flatnonzero(rough)
    rows = rows[np.argsort(-rough[rows], kind="stable")[: count + _CANDIDATES]]
    stored = list(deps.db.run(chunks.by_id, listing.ids[rows].tolist()).values())
    return _scored(deps, listing, stored, query, wanted, weights, vector, count)


def _scored(
    deps: SearchDeps,
    listing: Listing,
    stored: Sequence[StoredChunk],
    query: str,
    wanted: Sequence[str],
    weights: Scores,
    vector: Vectors | None,
    count: int,
) -> list[Hit]:
    keywords = Keywords([pack(chunk.terms.split()) for chunk in stored])
    counts = keywords.counts(wanted)
    matched = bm25(counts, keywords.lengths, weights)
    closeness = np.full(len(stored), np.nan)
    for row, chunk in enumerate(stored):
        if vector is not None and chunk.embedding and chunk.embedding_model == deps.embedder.name:
            closeness[row] = deps.embedder.closeness(
                float(from_bytes([chunk.embedding])[0] @ vector)
            )
    supported, meaning = support(closeness, coverage(counts, weights)), np.nan_to_num(closeness)
    phrasing = Phrasing(query, dict(zip(wanted, weights.tolist(), strict=True)))
    hits = []
    for row in np.argsort(-(meaning + matched / 2), kind="stable")[:count].tolist():
        chunk = stored[row]
        sentence, phrases = phrasing.match(f"{chunk.heading or ''}\n{chunk.text}")
        score = _MEANING * meaning[row] + _KEYWORDS * matched[row]
        score += _SENTENCE * sentence + _PHRASES * phrases
        hits.append(Hit(chunk, float(score), float(closeness[row]), float(supported[row])))
    return hits
