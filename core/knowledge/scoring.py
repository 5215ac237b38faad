"""The second stage of a search: a few chunks are scored on their own text and vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.knowledge.query import Query
from core.search.embeddings import Embedder, Vectors, from_bytes
from core.search.keywords import Keywords, Scores, bm25, coverage, support
from core.search.phrases import Phrasing
from core.text.index_terms import has_table

CONTEXT = 0.55  # what the conversation counts for, beside the question

_MEANING, _KEYWORDS, _SENTENCE, _PHRASES = 1.9, 0.2, 0.75, 0.55
_CONTEXT_KEYWORDS = 0.8
_SAME_TOPIC = 0.2  # about how close a chunk is to a question on its topic that it does not answer
_TABLE = 0.3  # embeddings and sentences undervalue a table, where questions with figures end up


@dataclass(frozen=True)
class Weights:
    """Each term's share of its text, by its rarity among all that is searched."""

    question: Scores
    ranking: Scores  # the same, but a document's name does not tell its chunks apart
    context: Scores
    usual_length: float

    @classmethod
    def of(
        cls, question: Scores, context: Scores, usual_length: float, naming: Scores | float = 0
    ) -> "Weights":
        shares = (one / (one.sum() or 1) for one in (question, question * (1 - naming), context))
        own, ranking, earlier = shares
        return cls(own, ranking, earlier, usual_length)


class Part(NamedTuple):
    heading: str | None
    text: str
    embedding: bytes | None  # by the configured model


class Score(NamedTuple):
    row: int  # in the parts that were scored
    total: float
    standing: float  # the part of it that says nothing of the text itself
    closeness: float  # to the question; NaN if unknown
    support: float
    broad_support: float  # with common words counting as much as rare ones, if that is higher
    context_support: float


def score(
    embedder: Embedder,
    query: Query,
    weights: Weights,
    parts: Sequence[Part],
    keywords: Keywords,
    standing: Scores,
    count: int,
) -> list[Score]:
    """The best `count`, in no order. `keywords` holds the parts' terms. Blocks."""
    question, context = query.question, query.context
    counts, context_counts = keywords.counts(question.terms), keywords.counts(context.terms)
    matched = bm25(counts, keywords.lengths, weights.ranking, weights.usual_length)
    covered = coverage(counts, weights.question)
    context_covered = coverage(context_counts, weights.context)
    close = _closeness(embedder, parts, question.vector)
    context_close = _closeness(embedder, parts, context.vector)
    base = standing + _MEANING * (
        _or_keywords(close, covered) + CONTEXT * _or_keywords(context_close, context_covered)
    )
    base += _CONTEXT_KEYWORDS * bm25(
        context_counts, keywords.lengths, weights.context, weights.usual_length
    )
    if question.has_figure:
        base += _TABLE * np.array([has_table(part.text) for part in parts])
    supported, context_supported = support(close, covered), support(context_close, context_covered)
    broad = support(close, np.maximum(covered, _plain_share(counts)))
    phrasing = Phrasing(question.text, dict(zip(question.terms, weights.ranking, strict=True)))
    scores = []
    for row in np.argsort(-(base + _MEANING / 2 * matched), kind="stable")[:count].tolist():
        sentence, phrases = phrasing.match(f"{parts[row].heading or ''}\n{parts[row].text}")
        total = base[row] + _KEYWORDS * matched[row] + _SENTENCE * sentence + _PHRASES * phrases
        figures = (one[row] for one in (standing, close, supported, broad, context_supported))
        scores.append(Score(row, float(total), *map(float, figures)))
    return scores


def _closeness(embedder: Embedder, parts: Sequence[Part], vector: Vectors | None) -> Scores:
    closeness = np.full(len(parts), np.nan)
    stored = {row: part.embedding for row, part in enumerate(parts) if part.embedding}
    if stored and vector is not None:
        similarity = from_bytes(list(stored.values())) @ vector
        closeness[list(stored)] = embedder.closeness(similarity.astype(float))
    return closeness


def _plain_share(counts: Scores) -> Scores:
    """The share of the question's terms that each part holds, if it has at least two, and 40%.

    By rarity alone, "list everything that needs approval" is mostly "list" and "everything".
    """
    held = (counts >= 1).sum(axis=1)
    share = held / (counts.shape[1] or 1)
    return np.where((held >= 2) & (share >= 0.4), share, 0)


def _or_keywords(closeness: Scores, covered: Scores) -> Scores:
    """Or a chunk that waits for its embedding would lose to any that has one."""
    is_unknown = np.isnan(closeness)
    return np.where(is_unknown, covered / 2 + (0 if is_unknown.all() else _SAME_TOPIC), closeness)
