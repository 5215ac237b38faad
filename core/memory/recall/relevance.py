"""Whether a memory bears on a message at all. Ranking alone would always find a best one."""

import numpy as np

from core.memory.recall.match import Match
from core.memory.recall.question import Question
from core.memory.recall.timeline import Timeline
from core.search.keywords import Flags

_NEEDED = 0.45
_NEEDED_IF_PERSONAL = 0.25
_SHARE_OF_BEST = 0.5


def relevant(timeline: Timeline, question: Question, match: Match) -> Flags:
    column = timeline.column
    tells = column("is_small_talk") == 0
    if not question.asks_what_was_said:
        tells &= column("only_asks") == 0
    # What someone has told of themselves may matter to a request that hardly resembles it.
    personal = question.is_personal & (column("is_personal") > 0)
    needed = np.where(personal, _NEEDED_IF_PERSONAL, _NEEDED)
    needed = needed.clip(_SHARE_OF_BEST * match.support.max(where=tells, initial=0))
    bears = match.support >= needed
    bears |= personal & match.on_topic & (match.strength > 0.5)
    if question.asks_what_was_said and not question.terms:
        bears |= match.in_period > 0
    return np.asarray(bears & tells)
