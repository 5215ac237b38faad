"""Finding the chunks of documents, chat and notes that match a query, within a scope."""

from collections.abc import Collection

from core.knowledge.hits import as_evidence, find_hits, relevant
from core.knowledge.query import read_query
from core.search.deps import SearchDeps
from core.search.embeddings import Vectors
from core.search.filters import EVERYTHING, Filter
from core.text.small_talk import is_small_talk
from core.text.words import words
from core.types.audience import Scope
from core.types.events import Evidence

_BEHIND_BEST = 0.5  # a passage that trails the best by more adds tokens, and seldom the answer


async def search(
    deps: SearchDeps,
    scope: Scope,
    query: str,
    vector: Vectors | None = None,
    limit: int = 4,
    collections: Collection[str] = (),
    strict: bool = True,
    only: Filter = EVERYTHING,
) -> list[Evidence]:
    """The best passages first, after any correction of this question.

    `collections` narrows it to those document sets. Unless `strict` is off, passages that do not
    bear on the query are left out.
    """
    if not words(query) or (strict and is_small_talk(query)):
        return []
    off_loop = deps.index.executor.call
    searchable = await off_loop(deps.index.catalog.searchable, scope.documents, collections, only)
    if searchable is None:
        return []
    asked = await read_query(deps, query, (), vector)
    hits = await find_hits(deps, searchable, asked, limit)
    if strict:
        hits = relevant(hits, query, bool(collections), _BEHIND_BEST)
    return [as_evidence(hit.chunk, hit.rank) for hit in hits[:limit]]
