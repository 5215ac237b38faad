"""The passages for one turn of a conversation, each with its section."""

from collections.abc import Collection, Sequence

import numpy as np

from core.knowledge import sections
from core.knowledge.hits import Hit, as_evidence, find_hits, relevant
from core.knowledge.query import read_query
from core.knowledge.sections import REACH, Position
from core.llm.tokens import clip
from core.search.catalog import Listing
from core.search.deps import SearchDeps
from core.search.embeddings import Vectors
from core.search.filters import EVERYTHING, Filter
from core.store import chunks
from core.store.chunks import StoredChunk
from core.text.small_talk import is_small_talk
from core.text.words import words
from core.types.audience import Scope
from core.types.events import Evidence

_MOST_HITS = 20
_WIDENED_HITS = 10
_BEHIND_BEST = 1.5  # wide, since "list every rule that…" has many answers


async def passages_for(
    deps: SearchDeps,
    scope: Scope,
    question: str,
    earlier: Sequence[str] = (),
    tokens: int = 3_000,
    vector: Vectors | None = None,
    collections: Collection[str] = (),
    only: Filter = EVERYTHING,
) -> list[Evidence]:
    """What bears on the question, the best first, within `tokens`.

    `earlier` is the conversation so far, oldest first.
    """
    if tokens <= 0 or not words(question) or is_small_talk(question):
        return []
    off_loop = deps.index.executor.call
    searchable = await off_loop(deps.index.catalog.searchable, scope.documents, collections, only)
    if searchable is None:
        return []
    query = await read_query(deps, question, earlier, vector)
    hits = await find_hits(deps, searchable, query, _MOST_HITS)
    hits = relevant(hits, question, bool(collections), _BEHIND_BEST)
    return await off_loop(_with_sections, deps, searchable.chunks, hits, tokens) if hits else []


def _with_sections(
    deps: SearchDeps, listing: Listing, hits: Sequence[Hit], tokens: int
) -> list[Evidence]:
    pieces = _with_neighbours(deps, listing, hits)
    places = {piece.id: position for position, piece in pieces.items()}
    ranks = {places[hit.chunk.id]: hit.rank for hit in hits}
    best = next((hit.rank for hit in hits if not hit.corrects), 0)
    chosen = sections.choose(ranks, pieces, tokens, best)
    if places[hits[0].chunk.id] not in chosen:  # part of the best is worth more than a lesser one
        first = as_evidence(hits[0].chunk, hits[0].rank)
        first.text = clip(first.text, tokens)
        return [first] if first.text else []
    found = []
    for run in sections.runs(list(chosen), pieces):
        found.append(as_evidence(pieces[run[0]], max(chosen[position] for position in run)))
        found[-1].text = sections.text_of(run, pieces)
    return sorted(found, key=lambda one: -(one.score or 0))


def _with_neighbours(
    deps: SearchDeps, listing: Listing, hits: Sequence[Hit]
) -> dict[Position, StoredChunk]:
    """The hits, and the chunks within reach of the best of them."""
    stored = {hit.chunk.id: hit.chunk for hit in hits}
    documents = list({chunk.document_id for chunk in stored.values()})
    theirs = listing.pick(np.isin(listing.documents, documents))
    positions: dict[int, Position] = {}
    for number, hit in enumerate(hits):
        ids = theirs.ids[theirs.documents == hit.chunk.document_id]
        place, reach = int(ids.searchsorted(hit.chunk.id)), REACH * (number < _WIDENED_HITS)
        for near in range(max(0, place - reach), min(len(ids), place + reach + 1)):
            positions[int(ids[near])] = (hit.chunk.document_id, near)
    stored |= deps.db.run(chunks.by_id, list(positions.keys() - stored.keys()))
    return {positions[chunk_id]: chunk for chunk_id, chunk in stored.items()}
