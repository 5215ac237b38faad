"""Turns as a kind of work, and their buttons."""

from functools import partial

from core.agent.approval import decide
from core.agent.running_summary import SUMMARY_JOB, summarize_conversation
from core.chat.deps import ChatDeps
from core.chat.turns.buttons import call_a_human, rate, why
from core.chat.turns.running import apologise, run_turn
from core.plugin.feature import Feature
from core.store import conversations
from core.work.job import JobKind


def feature(deps: ChatDeps) -> Feature:
    return Feature(
        jobs=[
            JobKind(
                "turn", partial(run_turn, deps), background=False, give_up=partial(apologise, deps)
            ),
            JobKind(SUMMARY_JOB, partial(summarize_conversation, deps), max_attempts=2),
        ],
        erasers={"summary": conversations.erase_summaries, "attachment": conversations.erase_files},
        actions={
            "good": partial(rate, deps, feedback=1),
            "bad": partial(rate, deps, feedback=-1),
            "why": partial(why, deps),
            "human": partial(call_a_human, deps),
            "approve": partial(decide, deps, approved=True),
            "deny": partial(decide, deps, approved=False),
        },
    )
