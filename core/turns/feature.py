"""Turns as a kind of work, and their buttons."""

from functools import partial

from core.agent.approval import decide
from core.features import Feature, JobKind
from core.turns.buttons import call_a_human, rate, why
from core.turns.running import apologise, run_turn

FEATURE = Feature(
    jobs=[JobKind("turn", run_turn, background=False, give_up=apologise)],
    actions={
        "good": partial(rate, feedback=1),
        "bad": partial(rate, feedback=-1),
        "why": why,
        "human": call_a_human,
        "approve": partial(decide, approved=True),
        "deny": partial(decide, approved=False),
    },
)
