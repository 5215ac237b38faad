"""Turns as a kind of work, and their buttons."""

from functools import partial

from core.agent.approval import decide
from core.chat.deps import ChatDeps
from core.chat.intake import recheck
from core.chat.turns.buttons import call_a_human, rate, why
from core.chat.turns.running import apologise, run_turn
from core.plugin.feature import Feature
from core.work.job import Job, JobKind


async def _run(deps: ChatDeps, job: Job) -> None:
    await recheck.before_answering(deps, job)
    await run_turn(deps, job)


def feature(deps: ChatDeps) -> Feature:
    return Feature(
        jobs=[
            JobKind("turn", partial(_run, deps), background=False, give_up=partial(apologise, deps))
        ],
        actions={
            "good": partial(rate, deps, feedback=1),
            "bad": partial(rate, deps, feedback=-1),
            "why": partial(why, deps),
            "human": partial(call_a_human, deps),
            "approve": partial(decide, deps, approved=True),
            "deny": partial(decide, deps, approved=False),
        },
    )
