"""Finding passages of the documents that a scope may read."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
from sqlalchemy import select as select_columns
from sqlmodel import Session, col, select

from core.files.chunking import embedding_text
from core.search.deps import SearchDeps
from core.search.embeddings import Vectors
from core.search.keywords import Keywords, Scores, bm25, coverage, pack, support, term_weights
from core.search.phrases import Phrasing
from core.search.shelves import Shelf, Source
from core.store.documents import Chunk, Document
from core.store.indexing import DOCUMENTS
from core.text.language import is_foreign, language_of
from core.text.small_talk import is_small_talk
from core.text.words import query_terms, terms, words
from core.types.audience import Scope
from core.types.events import Evidence

_SPARE = 7  # candidates beyond the limit that are read closely
_MEANING, _KEYWORDS, _SENTENCE, _PHRASES = 1.9, 0.2, 0.75, 0.55
_RELEVANT = 0.46
# Across languages no keyword matches. And where documents are all there is, a doubtful one helps.
_WORTH_A_LOOK = 0.35
# "Who made you?" matches a word in many a passage. Only a name or a code can do without meaning.
_SOME_MEANING = 0.2
_NAME_OR_CODE = re.compile(r"\w \W?[A-Z]\w|\d|\w[_.]\w")
_CORRECTION_APPLIES = 0.75
_BEHIND_BEST = 0.5  # a passage that trails the best by more adds tokens, and seldom the answer


@dataclass(slots=True)
class _Entry:
    terms: bytes
    collection: str
    is_correction: bool


@dataclass
class _Matches:
    """How each chunk that may be searched matches the query."""

    ids: list[int]
    closeness: Scores
    keywords: Scores
    support: Scores
    weights: dict[str, float]  # each term's share of the query


@dataclass
class _Hit:
    chunk: Chunk
    document: Document
    score: float
    support: float

    @property
    def corrects(self) -> bool:
        return self.document.is_correction and self.support >= _CORRECTION_APPLIES


async def search(
    deps: SearchDeps,
    scope: Scope,
    query: str,
    vector: Vectors | None = None,
    limit: int = 4,
    collections: Collection[str] = (),
    strict: bool = True,
) -> list[Evidence]:
    """The best passages first, after any correction of this question.

    `collections` narrows it to those document sets. Unless `strict` is off, passages that do not
    bear on the query are left out.
    """
    if not words(query) or (strict and is_small_talk(query)):
        return []
    off_loop = deps.index.executor.call
    shelves = await off_loop(deps.index.open, _SOURCE, scope.documents)
    if not shelves:
        return []
    if vector is None:
        vector = await deps.index.vector_for(query)
    matches = await off_loop(_match, deps, shelves, query, vector, collections)
    least = _WORTH_A_LOOK if collections or is_foreign(query) else _RELEVANT
    if strict and matches.support.max(initial=0) < least:
        return []
    hits = await off_loop(_read_closely, deps, query, matches, limit + _SPARE)
    hits = _in_order([hit for hit in hits if scope.admits_document(hit.document.audience)])
    if strict:
        hits = _near_best([hit for hit in hits if _bears_on(hit, query, bool(collections))])
    return [_as_evidence(hit) for hit in hits[:limit]]


def _match(
    deps: SearchDeps,
    shelves: Sequence[Shelf[_Entry]],
    query: str,
    vector: Vectors | None,
    collections: Collection[str],
) -> _Matches:
    wanted = query_terms(query)
    ids, counts, lengths = _keyword_counts(shelves, wanted, collections)
    weights = term_weights(counts)
    closeness = deps.index.closeness(shelves, ids, vector)
    supported = support(closeness, coverage(counts, weights))
    if not _NAME_OR_CODE.search(query):
        supported[closeness < _SOME_MEANING] = 0
    shares = dict(zip(wanted, weights.tolist(), strict=True))
    return _Matches(ids, closeness, bm25(counts, lengths, weights), supported, shares)


def _read_closely(deps: SearchDeps, query: str, matches: _Matches, count: int) -> list[_Hit]:
    meaning, keywords = np.nan_to_num(matches.closeness), matches.keywords
    order = np.argsort(-(meaning + keywords / 2), kind="stable")
    rows = order[(~np.isnan(matches.closeness) | (keywords > 0))[order]][:count].tolist()
    stored = deps.db.run(_chunks, [matches.ids[row] for row in rows])
    phrasing = Phrasing(query, matches.weights)
    hits = []
    for row in rows:
        if pair := stored.get(matches.ids[row]):
            chunk, document = pair
            sentence, phrases = phrasing.match(f"{chunk.heading or ''}\n{chunk.text}")
            score = _MEANING * meaning[row] + _KEYWORDS * keywords[row]
            score += _SENTENCE * sentence + _PHRASES * phrases
            hits.append(_Hit(chunk, document, float(score), float(matches.support[row])))
    return hits


def _keyword_counts(
    shelves: Sequence[Shelf[_Entry]], wanted: Sequence[str], collections: Collection[str]
) -> tuple[list[int], Scores, Scores]:
    ids: list[int] = []
    counts, lengths = [], []
    for shelf in shelves:
        entries, keywords = shelf.view(None, partial(_index_keywords, shelf))
        rows = []
        for row, (chunk_id, entry) in enumerate(entries.items()):
            if not collections or entry.is_correction or entry.collection in collections:
                rows.append(row)
                ids.append(chunk_id)
        counts.append(keywords.counts(wanted)[rows])
        lengths.append(keywords.lengths[rows].astype(float))
    return ids, np.concatenate(counts), np.concatenate(lengths)


def _index_keywords(shelf: Shelf[_Entry]) -> tuple[dict[int, _Entry], Keywords]:
    entries = shelf.entries
    return entries, Keywords([entry.terms for entry in entries.values()])


def _in_order(hits: list[_Hit]) -> list[_Hit]:
    """Corrections first, and each text once, though several files hold it."""
    best = max((hit.score for hit in hits), default=0)
    for hit in hits:
        if hit.corrects:
            hit.score += best
    firsts: dict[str, _Hit] = {}
    for hit in sorted(hits, key=lambda hit: (hit.score, hit.chunk.id), reverse=True):
        firsts.setdefault(hit.chunk.text, hit)
    return list(firsts.values())


def _bears_on(hit: _Hit, query: str, is_tied: bool) -> bool:
    if not _WORTH_A_LOOK <= hit.support < _RELEVANT:
        return hit.support >= _RELEVANT
    return is_tied or (is_foreign(query) and language_of(query) != language_of(hit.chunk.text))


def _near_best(hits: list[_Hit]) -> list[_Hit]:
    best = max((hit.score for hit in hits if not hit.corrects), default=0)
    return [hit for hit in hits if hit.score >= best - _BEHIND_BEST]


def _as_evidence(hit: _Hit) -> Evidence:
    return Evidence(
        kind="document",
        text=hit.chunk.text,
        source=hit.document.source,
        title=hit.chunk.heading or "",
        page=hit.chunk.page,
        score=round(hit.score, 3),
        ref=hit.document.ref,
    )


def _chunks(session: Session, ids: Sequence[int]) -> dict[int, tuple[Chunk, Document]]:
    rows = session.exec(select(Chunk, Document).join(Document).where(col(Chunk.id).in_(ids)))
    return {chunk.id: (chunk, document) for chunk, document in rows}


def _changed_since(session: Session, audience: str, revision: int) -> list[Any]:
    rows = (
        select_columns(col(Chunk.id), col(Chunk.heading), col(Chunk.text), col(Document.title))
        .add_columns(col(Document.collection), col(Document.is_correction))
        .join(Document)
        .where(col(Chunk.audience) == audience, col(Chunk.revision) > revision)
    )
    return list(session.connection().execute(rows))


def _describe(row: Any) -> _Entry:
    text = embedding_text(row.title, row.heading, row.text)
    return _Entry(pack(terms(text)), row.collection, row.is_correction)


_SOURCE = Source(DOCUMENTS, _changed_since, _describe, attrgetter("collection"))
