"""Whether a memory bears on a message at all. Ranking alone would always find a best one."""

from datetime import datetime

import numpy as np

from core.memory.recall.question import Question
from core.memory.recall.signals import period_match, strength
from core.memory.recall.timeline import Timeline
from core.search.keywords import Flags, Scores, coverage, term_weights

# Closeness plus half the share of keywords that match.
_NEEDED = 0.42
_NEEDED_IF_PERSONAL = 0.24
_FADED_NEEDS_MORE = 0.2
_KEYWORDS_ALONE = 0.25


def relevant(timeline: Timeline, question: Question, closeness: Scores, now: datetime) -> Flags:
    column = timeline.column
    counts = timeline.keywords.counts(question.terms)
    covered = coverage(counts, term_weights(counts))
    evidence = np.where(
        np.isnan(closeness), covered + _KEYWORDS_ALONE * (covered > 0), closeness + covered / 2
    )
    # "Rex" says nothing until it follows another person's "What is your dog called?".
    replies = timeline.before(column("asks")) * (timeline.before(timeline.voice) != timeline.voice)
    evidence = np.maximum(evidence, timeline.before(evidence) * replies)
    # "What should I cook?" calls for an allergy, though the two have little in common.
    personal = question.is_personal & (column("is_personal") > 0)
    needed = np.where(personal, _NEEDED_IF_PERSONAL, _NEEDED)
    bears = evidence >= needed + _FADED_NEEDS_MORE * (1 - strength(timeline, now))
    if question.asks_what_was_said:
        in_period, _ = period_match(timeline, question.period, now)
        bears |= (in_period > 0) & (not question.terms)
    else:
        bears &= column("only_asks") == 0
    informs: Flags = bears & (column("is_small_talk") == 0)
    return informs
