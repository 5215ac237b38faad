"""The score of a memory: a weighted sum of signals. docs/search.md explains each."""

from datetime import datetime

import numpy as np

from core.memory.recall.match import DAY_SECONDS, Match
from core.memory.recall.question import Question
from core.memory.recall.timeline import Timeline
from core.search.keywords import Scores, bm25, coverage

_WEAK_MATCH = 0.4  # keyword scores are relative to the best, unless even that is weak

# Fitted by benchmarks/fit_recall.py.
WEIGHTS = {
    "meaning": 4.2,
    "meaning_nearby": 1.6,
    "meaning_of_sitting": 4.9,
    "keywords": 0.9,
    "keywords_with_previous": 0.5,
    "keywords_nearby": 0.6,
    "keywords_of_sitting": 1.6,
    "keywords_of_question": 0.4,
    "names": 0.5,
    "topic": 0.5,
    "speaker": 1.9,
    "in_period": 3.4,
    "near_period": 3.9,
    "tells_time": 0.3,
    "tells_when": 1.2,
    "novelty": 0.5,
    "first_person": 0.2,
    "asks": -0.5,
}

# Added when there is one voice only. What someone tells Corvid changes its subject with each
# message, so a message's own match counts for more than it does in a dialogue.
_MONOLOGUE = {"meaning": 3.0, "keywords": 1.5}


def score(timeline: Timeline, measured: dict[str, Scores]) -> Scores:
    extra = _MONOLOGUE if len(timeline.speakers) < 2 else {}
    weights = [WEIGHTS[name] + extra.get(name, 0) for name in measured]
    return np.asarray(np.array(weights) @ np.stack(list(measured.values())))


def signals(timeline: Timeline, question: Question, match: Match) -> dict[str, Scores]:
    """What speaks for each memory as the answer to this question."""
    column = timeline.column
    meaning = np.nan_to_num(match.closeness).clip(0)
    counts, weights = match.counts, match.weights
    lengths = timeline.keywords.lengths.astype(float)

    def keywords_in(reach: tuple[int, int]) -> Scores:
        scores = bm25(timeline.total(counts, *reach), timeline.total(lengths, *reach), weights)
        return np.asarray(scores / max(scores.max(), _WEAK_MATCH))

    keywords = keywords_in((0, 0))
    return {
        "meaning": meaning,
        "meaning_nearby": timeline.best_around(meaning, 2),
        "meaning_of_sitting": timeline.best_around(meaning, 10),
        "keywords": keywords,
        "keywords_with_previous": keywords_in((-1, 0)),
        "keywords_nearby": coverage(timeline.total(counts, -2, 2), weights),
        "keywords_of_sitting": keywords_in((-6, 6)),
        "keywords_of_question": timeline.before(keywords * column("asks")),
        "names": np.log1p(column("names").clip(max=4)),
        "topic": match.on_topic.astype(float),
        "speaker": _speaker_match(timeline, question),
        "in_period": match.in_period,
        "near_period": match.near_period,
        "tells_time": column("tells_time"),
        "tells_when": column("tells_time") * question.asks_when,
        "novelty": np.log1p(timeline.novelty.clip(max=150)),
        "first_person": column("first_person"),
        "asks": column("ends_asking"),
    }


def standing(timeline: Timeline, match: Match, now: datetime) -> Scores:
    """What speaks for each memory whatever the question. These weights are set, not fitted."""
    touched = np.maximum(timeline.column("at"), timeline.column("last_used_at"))
    recency = 0.3 * 0.5 ** ((now.timestamp() - touched).clip(0) / (14 * DAY_SECONDS))
    # A score is roughly the logarithm of a memory's odds, which each half-life halves.
    fading = np.log(match.strength.clip(0.01))
    total: Scores = timeline.column("standing") + recency + fading
    return total


def _speaker_match(timeline: Timeline, question: Question) -> Scores:
    if not question.speakers:
        return np.zeros(len(timeline.ids))
    return np.array([entry.speaker == question.speakers[0] for entry in timeline.entries], float)
