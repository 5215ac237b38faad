"""The stored chunks that best match a query, and which of them bear on it."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from core.knowledge.candidates import Candidates, find_candidates
from core.knowledge.query import Query
from core.knowledge.scoring import Part, Score, score
from core.search.catalog import Searchable
from core.search.deps import SearchDeps
from core.search.encoders import EmbeddingError
from core.search.keywords import Keywords, pack
from core.search.reindex import embed_rows
from core.store import chunks, indexing
from core.store.chunks import StoredChunk
from core.store.indexing import DOCUMENTS
from core.text.language import is_foreign, language_of
from core.types.events import Evidence

_SPARE = 7  # chunks beyond those asked for that are read closely
_CANDIDATES = 40  # and those beyond these that are fetched
_EMBEDDED_ON_DEMAND = 32
_SAME_PAGE = 0.3  # the loss for a chunk whose page has been found already
_RELEVANT = 0.46
# Across languages no keyword matches. And where documents are all there is, a doubtful one helps.
_WORTH_A_LOOK = 0.35
# "Who made you?" matches a word in many a passage. Only a name or a code can do without meaning.
_SOME_MEANING = 0.2
_NAME_OR_CODE = re.compile(r"\w \W?[A-Z]\w|\d|\w[_.]\w")
_MAY_FOLLOW_UP = 0.12  # a question that is less close to a chunk has changed the subject
_CORRECTION_APPLIES = 0.75


@dataclass
class Hit:
    chunk: StoredChunk
    match: Score
    rank: float  # the higher the earlier

    @property
    def corrects(self) -> bool:
        return self.chunk.is_correction and self.match.support >= _CORRECTION_APPLIES


async def find_hits(
    deps: SearchDeps, searchable: Searchable, query: Query, count: int
) -> list[Hit]:
    """The best first, with some to spare."""
    off_loop = deps.index.executor.call
    found = await off_loop(find_candidates, deps, searchable, query, count + _SPARE + _CANDIDATES)
    if deps.index.embeds_on_demand and query.question.vector is not None:
        known = await deps.db.call(indexing.embeddings_of, DOCUMENTS, found.ids, deps.embedder.name)
        if waiting := [key for key in found.ids if key not in known]:
            with suppress(EmbeddingError):
                await embed_rows(deps, DOCUMENTS, waiting[:_EMBEDDED_ON_DEMAND])
    return await off_loop(_scored, deps, searchable, query, found, count)


def _scored(
    deps: SearchDeps, searchable: Searchable, query: Query, found: Candidates, count: int
) -> list[Hit]:
    by_id = deps.db.run(chunks.by_id, found.ids)
    # A document may have been erased, or moved to another audience, since the catalog was read.
    kept = [key in by_id and by_id[key].audience in searchable.audiences for key in found.ids]
    stored = [by_id[key] for key, is_kept in zip(found.ids, kept, strict=True) if is_kept]
    model = deps.embedder.name
    parts = [
        Part(one.heading, one.text, one.embedding if one.embedding_model == model else None)
        for one in stored
    ]
    keywords = Keywords([pack(one.terms.split()[: one.length]) for one in stored])
    standing = found.standing[np.array(kept, bool)]
    scores = score(deps.embedder, query, found.weights, parts, keywords, standing, count + _SPARE)
    return _in_order([Hit(stored[one.row], one, one.total) for one in scores])


def relevant(hits: list[Hit], question: str, is_tied: bool, margin: float) -> list[Hit]:
    """Those that bear on the question, and trail the best of them by no more than `margin`.

    `is_tied` says that the place answers from its documents alone.
    """
    # One hit that bears on the question shows that the documents are about it, so others may too.
    is_on_topic = any(_bears_on(hit, question, is_tied) for hit in hits)
    hits = [
        hit
        for hit in hits
        if (is_on_topic and hit.match.broad_support >= _WORTH_A_LOOK) or _follows_up(hit, is_tied)
    ]
    # That the question names one document is no reason to withhold another.
    own = [hit.match.total - hit.match.standing for hit in hits]
    best = next((one for hit, one in zip(hits, own, strict=True) if not hit.corrects), 0)
    return [hit for hit, one in zip(hits, own, strict=True) if hit.corrects or one >= best - margin]


def as_evidence(chunk: StoredChunk, rank: float) -> Evidence:
    return Evidence(
        kind="document",
        text=chunk.text,
        source=chunk.source,
        title=chunk.heading or "",
        page=chunk.page,
        date=f"{chunk.at:%Y-%m-%d}" if chunk.at else "",
        author=chunk.author,
        link=chunk.link,
        score=round(rank, 3),
        ref=f"document:{chunk.document_id}",
    )


def _in_order(hits: list[Hit]) -> list[Hit]:
    """Corrections first, and each text once, though several files hold it."""
    best = max((hit.rank for hit in hits), default=0)
    firsts: dict[str, Hit] = {}
    pages: set[tuple[int, int | None]] = set()
    for hit in sorted(hits, key=_order):
        page = (hit.chunk.document_id, hit.chunk.page)
        hit.rank += best * hit.corrects - _SAME_PAGE * bool(hit.chunk.page and page in pages)
        pages.add(page)
    for hit in sorted(hits, key=_order):
        firsts.setdefault(hit.chunk.text, hit)
    return list(firsts.values())


def _order(hit: Hit) -> tuple[float, int]:
    return -hit.rank, -hit.chunk.id


def _bears_on(hit: Hit, question: str, is_tied: bool) -> bool:
    if hit.match.closeness < _SOME_MEANING and not _NAME_OR_CODE.search(question):
        return False
    if not _WORTH_A_LOOK <= hit.match.broad_support < _RELEVANT:
        return hit.match.broad_support >= _RELEVANT
    return is_tied or (
        is_foreign(question) and language_of(question) != language_of(hit.chunk.text)
    )


def _follows_up(hit: Hit, is_tied: bool) -> bool:
    """Whether it bears on the conversation, which the question does not seem to have left."""
    return hit.match.context_support >= _RELEVANT and (
        is_tied or hit.match.support >= _MAY_FOLLOW_UP
    )
