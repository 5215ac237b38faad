"""The score of a memory: a weighted sum of signals. docs/search.md explains each."""

from datetime import datetime

import numpy as np

from core.memory.recall.match import DAY_SECONDS, Match
from core.memory.recall.question import Question
from core.memory.recall.timeline import Timeline
from core.search.keywords import Scores, bm25, coverage
from core.search.words import query_terms

# Fitted by benchmarks/fit_recall.py.
WEIGHTS = {
    "meaning": 3.5,
    "meaning_nearby": 2.4,
    "meaning_of_sitting": 5.5,
    "meaning_of_question": 1.0,
    "keywords": 1.4,
    "keywords_nearby": 1.3,
    "keywords_of_sitting": 2.5,
    "keywords_of_question": 0.7,
    "topic": 0.8,
    "speaker": 2.4,
    "in_period": 4.3,
    "near_period": 3.5,
    "tells_time": 0.3,
    "tells_when": 1.9,
    "gives_name": 1.8,
    "novelty": 0.8,
    "first_person": 0.4,
    "asks": -0.4,
    "only_asks": -0.6,
}


def signals(timeline: Timeline, question: Question, match: Match) -> dict[str, Scores]:
    """What speaks for each memory as the answer to this question."""
    column = timeline.column
    meaning = np.nan_to_num(match.closeness).clip(0)
    counts, weights = match.counts, match.weights
    lengths = timeline.keywords.lengths.astype(float)
    keywords = bm25(counts, lengths, weights)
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
        "topic": match.on_topic.astype(float),
        "speaker": _speaker_match(timeline, question),
        "in_period": match.in_period,
        "near_period": match.near_period,
        "tells_time": column("tells_time"),
        "tells_when": column("tells_time") * question.asks_when,
        "gives_name": np.log1p(column("names").clip(max=4)) * question.asks_name,
        "novelty": np.log1p(timeline.novelty.clip(max=150)),
        "first_person": column("first_person"),
        "asks": column("ends_asking"),
        "only_asks": column("only_asks"),
    }


def standing(timeline: Timeline, match: Match, now: datetime) -> Scores:
    """What speaks for each memory whatever the question. These weights are set, not fitted."""
    touched = np.maximum(timeline.column("at"), timeline.column("last_used_at"))
    recency = 0.3 * 0.5 ** ((now.timestamp() - touched).clip(0) / (14 * DAY_SECONDS))
    # Scores are log odds, so this halves a short-lived memory's odds with each half-life.
    fading = np.log(match.strength.clip(0.01))
    total: Scores = timeline.column("standing") + recency + fading
    return total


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
