"""The library's passages in a prompt.

Where there is room, a turn keeps its passages where they stood. A follow-up can then cite them,
and its request starts as the last one did, so that the provider's cache holds them.
"""

from collections.abc import Mapping, Sequence

from core.agent.turn import Turn
from core.knowledge.every_case import asks_for_every_case, every_case
from core.knowledge.passages import passages_for
from core.llm.tokens import estimate
from core.search.filters import Filter
from core.types.context import PastPassage
from core.types.events import Evidence

HEADER_TOKENS = 12

_FOLLOW_UP_SHARE = 0.4  # of the room, once earlier passages are there
_BEHIND_BEST = 0.6  # a follow-up adds no passage that trails its best by more


def keep_earlier(turn: Turn, shown: Mapping[int, Sequence[PastPassage]]) -> None:
    """`shown` has each earlier turn's passages, by that turn's place in the history.

    When they outgrow their room all the older ones go at once, since each loss undoes the cache.
    """
    state, budget = turn.state, turn.budget
    room = min(budget.past_passages, budget.left - budget.room("passages") * 2)
    kept, taken = dict[int, list[Evidence]](), 0
    for place, passages in shown.items():
        size = sum(estimate(one.text) + HEADER_TOKENS for one in passages)
        if taken + size > room:
            kept, taken = {}, 0
        if 0 < size <= room:
            kept[place] = [Evidence(kind="document", **dict(one)) for one in passages]
            taken += size
    budget.spend("history", taken)
    state.past_passages = kept
    # They come first, so that each keeps the number by which it is cited.
    later, state.evidence = state.evidence, []
    turn.add_evidence([*(one for some in kept.values() for one in some), *later])


async def search(turn: Turn, earlier: Sequence[str]) -> list[Evidence]:
    """What the prompt lacks, the best first. Nobody has to ask for a search, whatever the route."""
    deps, caller, budget = turn.deps, turn.caller, turn.budget
    room, only = budget.room("passages") * 9 // 10, Filter(kinds=["document"])
    found = await passages_for(
        deps, caller.scope, turn.question, earlier, room, turn.vector, caller.collections, only
    )
    wants_all = asks_for_every_case(turn.question) and not turn.has_small_model
    if wants_all:
        more = await every_case(deps, caller, turn.question, turn.vector, only)
        found += [one for one in more if not any(one.text in other.text for other in found)]
        budget.shares["passages"] = max(budget.shares["passages"], budget.total // 3)
    new = [one for one in found if not _is_held(turn, one)]
    if wants_all or not (new and turn.state.past_passages):
        return new
    return _best_few(new, found[0], int(room * _FOLLOW_UP_SHARE))


def keep_for_later(turn: Turn, taken: Sequence[Evidence]) -> None:
    if turn.budget.past_passages:
        turn.state.kept.passages = [PastPassage(**dict(one)) for one in taken]


def _is_held(turn: Turn, found: Evidence) -> bool:
    """An earlier turn's passage that is found again takes its new score."""
    for old in turn.evidence:
        if old.ref == found.ref and old.is_citable and found.text in old.text:
            old.score = max(old.score or 0, found.score or 0)
            return True
    return found.ref in turn.state.read_whole


def _best_few(new: Sequence[Evidence], best: Evidence, room: int) -> list[Evidence]:
    few = []
    for one in new:
        is_close = (one.score or 0) >= (best.score or 0) - _BEHIND_BEST
        if one is best or (is_close and estimate(one.text) <= room):
            few.append(one)
            room -= estimate(one.text)
    return few
