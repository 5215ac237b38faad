"""Finding passages of the documents, chat and notes that a scope may read."""

import re
from collections.abc import Collection

from core.knowledge.ranking import Hit, rank
from core.search.deps import SearchDeps
from core.search.embeddings import Vectors
from core.search.filters import EVERYTHING, Filter
from core.text.language import is_foreign, language_of
from core.text.small_talk import is_small_talk
from core.text.words import words
from core.types.audience import Scope
from core.types.events import Evidence

_SPARE = 7  # candidates beyond the limit that are read closely
_RELEVANT = 0.46
# Across languages no keyword matches. And where documents are all there is, a doubtful one helps.
_WORTH_A_LOOK = 0.35
# "Who made you?" matches a word in many a passage. Only a name or a code can do without meaning.
_SOME_MEANING = 0.2
_NAME_OR_CODE = re.compile(r"\w \W?[A-Z]\w|\d|\w[_.]\w")
_CORRECTION_APPLIES = 0.75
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
    if vector is None:
        vector = await deps.index.vector_for(query)
    hits = await off_loop(rank, deps, searchable, query, vector, limit + _SPARE)
    # A document may have moved to another audience since the catalog was read.
    hits = _in_order([hit for hit in hits if scope.admits_document(hit.chunk.audience)])
    if strict:
        hits = _near_best([hit for hit in hits if _bears_on(hit, query, bool(collections))])
    return [_as_evidence(hit) for hit in hits[:limit]]


def _corrects(hit: Hit) -> bool:
    return hit.chunk.is_correction and hit.support >= _CORRECTION_APPLIES


def _in_order(hits: list[Hit]) -> list[Hit]:
    """Corrections first, and each text once, though several files hold it."""
    best = max((hit.score for hit in hits), default=0)
    for hit in filter(_corrects, hits):
        hit.score += best
    firsts: dict[str, Hit] = {}
    for hit in sorted(hits, key=lambda hit: (hit.score, hit.chunk.id), reverse=True):
        firsts.setdefault(hit.chunk.text, hit)
    return list(firsts.values())


def _bears_on(hit: Hit, query: str, is_tied: bool) -> bool:
    if hit.closeness < _SOME_MEANING and not _NAME_OR_CODE.search(query):
        return False
    if not _WORTH_A_LOOK <= hit.support < _RELEVANT:
        return hit.support >= _RELEVANT
    return is_tied or (is_foreign(query) and language_of(query) != language_of(hit.chunk.text))


def _near_best(hits: list[Hit]) -> list[Hit]:
    best = max((hit.score for hit in hits if not _corrects(hit)), default=0)
    return [hit for hit in hits if hit.score >= best - _BEHIND_BEST]


def _as_evidence(hit: Hit) -> Evidence:
    chunk = hit.chunk
    return Evidence(
        kind="document",
        text=chunk.text,
        source=chunk.source,
        title=chunk.heading or "",
        page=chunk.page,
        date=f"{chunk.at:%Y-%m-%d}" if chunk.at else "",
        author=chunk.author,
        link=chunk.link,
        score=round(hit.score, 3),
        ref=f"document:{chunk.document_id}",
    )
