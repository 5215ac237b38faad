"""What features add to a prompt."""

from core.agent.turn import Turn
from core.llm.tokens import estimate
from core.plugin.feature import Asking
from core.store.turns import PastTurn
from core.types.context import PARTS, ContextBudget


async def add_from_features(turn: Turn, budget: ContextBudget, history: list[PastTurn]) -> None:
    state = turn.state
    sources = [source for feature in turn.deps.features for source in feature.context]
    earlier = [text for old in reversed(history) for text in (old.question, old.answer)]
    for source in sorted(sources, key=lambda source: PARTS.index(source.part)):
        known = frozenset({*state.sources, *(old.message_ref for old in history)})
        asking = Asking(
            turn.id,
            turn.message,
            turn.caller,
            turn.question,
            turn.vector,
            known,
            earlier,
            state.files,
        )
        found = await source.gather(asking, budget.room(source.part))
        state.remarks += found.remarks
        budget.spend(source.part, sum(map(estimate, found.remarks)))
        for one in found.evidence:
            if (size := estimate(one.text)) <= budget.room(source.part):
                budget.spend(source.part, size)
                turn.add_evidence([one])
        state.sources |= set(found.refs)
        state.wanted_tools += found.tools
        state.lacking += filter(None, [found.left_out])
