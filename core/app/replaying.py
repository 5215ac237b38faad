"""Replays as a kind of work, and the erasing of what was made from a turn."""

from contextlib import AsyncExitStack, aclosing
from datetime import timedelta
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING, Any

from core.admin.cases.replay import REPLAY_JOB
from core.admin.cases.saving import case_from_turn
from core.base.errors import CorvidError
from core.plugin.feature import Feature
from core.store import evaluations
from core.store.database import DatabaseUnavailable
from core.store.evaluations import Replay
from core.work.job import Job, JobKind

if TYPE_CHECKING:
    from core.app.services import Services


async def run_replay(services: "Services", job: Job) -> None:
    if (replay := await services.db.call(evaluations.get_replay, job.payload["id"])) is None:
        return
    try:
        outcome = await _answer_again(services, replay)
    except DatabaseUnavailable:
        raise
    except CorvidError as error:
        outcome = {"status": "failed", "error": str(error)}
    await services.db.call(evaluations.change_replay, replay.id, outcome)


async def give_up(services: "Services", job: Job) -> None:
    outcome = {"status": "failed", "error": "It crashed. The log says why."}
    await services.db.call(evaluations.change_replay, job.payload["id"], outcome)


async def _answer_again(services: "Services", replay: Replay) -> dict[str, Any]:
    from core.app.case_runner import models_named, run_case

    case = await case_from_turn(services, replay.turn_id, allow_private=True)
    if replay.instructions is not None:
        case.instructions = replay.instructions
    async with AsyncExitStack() as stack:
        models = services.models
        if replay.model and replay.model != models.profile().name:
            models = await stack.enter_async_context(aclosing(models_named(services, replay.model)))
        done = await run_case(services, models, case)
        name = models.profile().name
    return {
        "status": "failed" if done.answer.error else "done",
        "model": name,
        "answer": done.answer.response,
        "error": done.answer.error,
        "tools": done.answer.tools_used,
        "grounding": done.grounding,
        "score": round(fmean(done.scores.values()), 3) if done.scores else None,
        "tokens": done.tokens,
        "seconds": done.seconds,
    }


async def _expire_replays(services: "Services", job: Job) -> None:
    await services.db.call(evaluations.delete_orphaned_replays)


def feature(services: "Services") -> Feature:
    return Feature(
        jobs=[
            JobKind(
                REPLAY_JOB,
                partial(run_replay, services),
                background=False,
                give_up=partial(give_up, services),
            ),
            JobKind(
                "expire_replays", partial(_expire_replays, services), every=timedelta(hours=24)
            ),
        ],
        erasers={"case": evaluations.erase_cases, "replay": evaluations.erase_replays},
    )
