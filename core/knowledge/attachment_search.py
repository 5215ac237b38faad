"""Searching one attachment that is too long for a prompt. Nothing of it is stored here."""

import asyncio
import logging
from collections.abc import Sequence

import numpy as np

from core.files.chunking import split
from core.files.passage import Passage
from core.knowledge import sections
from core.knowledge.query import Query, read_query
from core.knowledge.scoring import CONTEXT, Part, Weights, score
from core.search.deps import SearchDeps
from core.search.encoders import EmbeddingError
from core.search.keywords import Keywords, bm25, pack, term_weights
from core.store.documents import embedding_text
from core.text.words import terms
from core.types.events import Evidence

logger = logging.getLogger(__name__)

# For each question, the best by keywords first: about 50 pages, and a few seconds' wait.
_NEWLY_EMBEDDED = 128
_MOST_HITS = 40
_TOKENS_A_HIT = 150


async def search_attachment(
    deps: SearchDeps,
    name: str,
    passages: list[Passage],
    question: str,
    earlier: Sequence[str] = (),
    tokens: int = 3_000,
) -> list[Evidence]:
    """The parts that best match, with their sections, within `tokens` and in the file's order."""
    if not (pieces := await asyncio.to_thread(split, passages)):
        return []
    query = await read_query(deps, question, earlier, None)
    texts = [embedding_text("", one.heading, one.text) for one in pieces]
    keywords, weights, order = await asyncio.to_thread(_by_keywords, query, texts)
    try:
        known = await deps.index.embedding_cache.get([texts[row] for row in order], _NEWLY_EMBEDDED)
    except EmbeddingError as error:
        logger.warning("Searching by keywords alone. %s", error)
        known = {}
    parts = [
        Part(one.heading, one.text, known.get(text))
        for one, text in zip(pieces, texts, strict=True)
    ]
    count = max(_MOST_HITS, tokens // _TOKENS_A_HIT)
    scores = await asyncio.to_thread(
        score, deps.embedder, query, weights, parts, keywords, np.zeros(len(parts)), count
    )
    ranks = {(0, one.row): one.total for one in scores}
    placed = {(0, row): piece for row, piece in enumerate(pieces)}
    chosen = sections.choose(ranks, placed, tokens, max(ranks.values()))
    return [
        Evidence(
            kind="attachment",
            text=sections.text_of(run, placed),
            source=name,
            title=placed[run[0]].heading or "",
            page=placed[run[0]].page,
        )
        for run in sections.runs(list(chosen), placed)
    ]


def _by_keywords(query: Query, texts: Sequence[str]) -> tuple[Keywords, Weights, list[int]]:
    """The texts' index, the query's weights in it, and the texts' rows with the best first."""
    keywords = Keywords([pack(terms(text)) for text in texts])
    own, context = (keywords.counts(one.terms) for one in (query.question, query.context))
    weights = Weights.of(term_weights(own), term_weights(context), float(keywords.lengths.mean()))
    matched = bm25(own, keywords.lengths, weights.question)
    matched += CONTEXT * bm25(context, keywords.lengths, weights.context)
    return keywords, weights, np.argsort(-matched, kind="stable").tolist()
