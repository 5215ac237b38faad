"""The score of a memory: a weighted sum of signals. docs/search.md explains each."""

from datetime import datetime

import numpy as np

from core.memory.recall.periods import Period
from core.memory.recall.question import Question
from core.memory.recall.timeline import Timeline
from core.search.keywords import Scores, bm25, coverage, term_weights
from core.search.words import query_terms

_DAY_SECONDS = 86_400
_EPOCH_ORDINAL = 719_163
_HALF_LIFE_SECONDS = 48 * 3600

# Fitted by benchmarks/fit_recall.py.
WEIGHTS = {
    "meaning": 4.0,
    "meaning_nearby": 2.0,
    "meaning_of_sitting": 4.0,
    "meaning_of_question": 1.0,
    "keywords": 2.0,
    "keywords_nearby": 2.0,
    "keywords_of_sitting": 2.0,
    "keywords_of_question": 1.0,
    "speaker": 2.0,
    "in_period": 3.5,
    "near_period": 1.7,
    "tells_time": 0.5,
    "tells_when": 1.7,
    "gives_name": 1.0,
    "novelty": 0.6,
    "first_person": 0.3,
    "asks": -0.6,
    "only_asks": -1.0,
}


def signals(
    timeline: Timeline, question: Question, closeness: Scores, now: datetime
) -> dict[str, Scores]:
    """What speaks for each memory as the answer to this question."""
    column = timeline.column
    meaning = np.nan_to_num(closeness).clip(0)
    counts = timeline.keywords.counts(question.terms)
    weights = term_weights(counts)
    lengths = timeline.keywords.lengths.astype(float)
    keywords = bm25(counts, lengths, weights)
    in_period, near_period = period_match(timeline, question.period, now)
    return {
        "meaning": meaning,
        "meaning_nearby": timeline.best_around(meaning, 2),
        "meaning_of_sitting": timeline.best_around(meaning, 10),
        "meaning_of_question": timeline.before(meaning * column("asks")),
        "keywords": keywords,
        "keywords_nearby": coverage(timeline.sum_around(counts, 2), weights),
        "keywords_of_sitting": bm25(
            timeline.sum_around(counts, 6), timeline.sum_around(lengths, 6), weights
        ),
        "keywords_of_question": timeline.before(keywords * column("asks")),
        "speaker": _speaker_match(timeline, question),
        "in_period": in_period,
        "near_period": near_period,
        "tells_time": column("tells_time"),
        "tells_when": column("tells_time") * question.asks_when,
        "gives_name": np.log1p(column("names").clip(max=4)) * question.asks_name,
        "novelty": np.log1p(timeline.novelty.clip(max=150)),
        "first_person": column("first_person"),
        "asks": column("ends_asking"),
        "only_asks": column("only_asks"),
    }


def standing(timeline: Timeline, now: datetime) -> Scores:
    """What speaks for each memory whatever the question. These weights are set, not fitted."""
    touched = np.maximum(timeline.column("at"), timeline.column("last_used_at"))
    recency = 0.3 * 0.5 ** ((now.timestamp() - touched).clip(0) / (14 * _DAY_SECONDS))
    # Scores are log odds, so this halves a short-lived memory's odds with each half-life.
    fading = np.log(strength(timeline, now).clip(0.01))
    total: Scores = timeline.column("standing") + recency + fading
    return total


def strength(timeline: Timeline, now: datetime) -> Scores:
    """1 for a lasting memory, and less for a short-lived one as it ages."""
    age = np.nan_to_num(now.timestamp() - timeline.column("fades_from")).clip(0)
    return np.asarray(0.5 ** (age / _HALF_LIFE_SECONDS))


def period_match(timeline: Timeline, period: Period | None, now: datetime) -> tuple[Scores, Scores]:
    """Which memories date from the period, and how near to it the others are."""
    inside, near = np.zeros((2, len(timeline.ids)))
    offset = now.utcoffset()
    seconds = timeline.column("at") + (offset.total_seconds() if offset else 0)
    days = seconds // _DAY_SECONDS + _EPOCH_ORDINAL
    for first, last in period.spans if period else ():
        early, late = first.toordinal() - days, days - last.toordinal()
        inside = np.maximum(inside, (early <= 0) & (late <= 0))
        # People tell of things in the days after, and less often plan them in the days before.
        after, ahead = np.exp(-late.clip(0) / 7), np.exp(-early.clip(0) / 3) / 2
        near = np.maximum(near, np.where(late > 0, after, ahead))
    return inside, near * (1 - inside)


def _speaker_match(timeline: Timeline, question: Question) -> Scores:
    if not question.speakers:
        return np.zeros(len(timeline.ids))
    subject, *others = question.speakers
    credit = {subject: 1.0} | dict.fromkeys(others, 0.6)
    spoke = np.array([credit.get(entry.speaker, 0.0) for entry in timeline.entries])
    # Between two people a name is mostly a greeting. In a group it is news of that person.
    if len(timeline.speakers) > 2:
        names = query_terms(" ".join(question.speakers))
        spoke = np.maximum(spoke, 0.6 * timeline.keywords.counts(names).any(axis=1))
    return spoke
