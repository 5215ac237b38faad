"""How each memory, taken by itself, matches a question. Ranking and relevance both start here."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from core.memory.recall.periods import Period
from core.memory.recall.question import Question
from core.memory.recall.timeline import Timeline
from core.search.keywords import Flags, Scores, coverage, support, term_weights

DAY_SECONDS = 86_400
_EPOCH_ORDINAL = 719_163
_HALF_LIFE_SECONDS = 48 * 3600
_OWN_QUESTION_CREDIT = 0.4


@dataclass(frozen=True)
class Match:
    closeness: Scores  # NaN where there is no vector to compare
    counts: Scores  # of each of the question's terms
    weights: Scores  # each term's share of the question
    covered: Scores
    support: Scores  # how well it matches, on a fixed scale
    on_topic: Flags
    in_period: Scores
    near_period: Scores
    strength: Scores  # 1 for a lasting memory, and less for a short-lived one as it ages


def match(timeline: Timeline, question: Question, closeness: Scores, now: datetime) -> Match:
    column = timeline.column
    counts = timeline.keywords.counts(question.terms)
    # The closest match to a question is that question, asked of Corvid before. It answers nothing.
    own_question = (column("only_asks") > 0) & (timeline.voice == 0)
    credit = np.where(own_question & (not question.asks_what_was_said), _OWN_QUESTION_CREDIT, 1)
    in_period, near_period = _period_match(timeline, question.period, now)
    age = np.nan_to_num(now.timestamp() - column("fades_from")).clip(0)
    weights = term_weights(counts)
    closeness, counts = closeness * credit, counts * credit[:, None]
    covered = coverage(counts, weights)
    return Match(
        closeness=closeness,
        counts=counts,
        weights=weights,
        covered=covered,
        support=_with_replies(timeline, support(closeness, covered)),
        on_topic=(column("topics").astype(int) & question.topics) > 0,
        in_period=in_period,
        near_period=near_period,
        strength=0.5 ** (age / _HALF_LIFE_SECONDS),
    )


def _with_replies(timeline: Timeline, own: Scores) -> Scores:
    """A reply such as "Rex" takes its sense from another's "What is your dog called?"."""
    voice = timeline.voice
    replies = timeline.before(timeline.column("asks")) * (timeline.before(voice) != voice)
    return np.asarray(np.maximum(own, timeline.before(own) * replies))


def _period_match(
    timeline: Timeline, period: Period | None, now: datetime
) -> tuple[Scores, Scores]:
    inside, near = np.zeros((2, len(timeline.ids)))
    offset = now.utcoffset()
    seconds = timeline.column("at") + (offset.total_seconds() if offset else 0)
    days = seconds // DAY_SECONDS + _EPOCH_ORDINAL
    for first, last in period.spans if period else ():
        early, late = first.toordinal() - days, days - last.toordinal()
        inside = np.maximum(inside, (early <= 0) & (late <= 0))
        # People tell of things in the days after.
        near = np.maximum(near, np.exp(-late.clip(0) / 7) * (late > 0))
    return inside, near * (1 - inside)
