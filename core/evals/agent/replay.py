"""Answering a stored turn again, with another model or other instructions."""

from contextlib import AsyncExitStack, aclosing
from statistics import fmean
from typing import TYPE_CHECKING, Any

from sqlmodel import Session

from core.errors import CorvidError
from core.evals.agent.saving import FORGOTTEN, case_from_turn
from core.store import derivations, evaluations, work
from core.store.database import DatabaseUnavailable
from core.store.evaluations import Replay
from core.work.job import Job

if TYPE_CHECKING:
    from core.services import Services

REPLAY_JOB = "replay"


async def request_replay(
    services: "Services",
    turn_id: str,
    model: str | None = None,
    instructions: str | None = None,
    allow_private: bool = False,
) -> Replay:
    """Queue a replay. None keeps the configured model, or the turn's own instructions."""
    await case_from_turn(services, turn_id, allow_private)
    name = (model or "").strip() or None
    replay = Replay(
        created_at=services.clock.now(), turn_id=turn_id, model=name, instructions=instructions
    )
    await services.db.call(_queue, replay)
    services.work.wake()
    return replay


async def run_replay(job: Job) -> None:
    services = job.services
    if (replay := await services.db.call(evaluations.get_replay, job.payload["id"])) is None:
        return
    try:
        outcome = await _answer_again(services, replay)
    except DatabaseUnavailable:
        raise
    except CorvidError as error:
        outcome = {"status": "failed", "error": str(error)}
    await services.db.call(evaluations.change_replay, replay.id, outcome)


async def give_up(job: Job) -> None:
    outcome = {"status": "failed", "error": "It crashed. The log says why."}
    await job.services.db.call(evaluations.change_replay, job.payload["id"], outcome)


def _queue(session: Session, replay: Replay) -> None:
    evaluations.add(session, replay)
    if not derivations.link(session, replay.ref, [f"turn:{replay.turn_id}"]):
        raise CorvidError(FORGOTTEN)
    work.add(session, REPLAY_JOB, {"id": replay.id}, replay.created_at)


async def _answer_again(services: "Services", replay: Replay) -> dict[str, Any]:
    from core.evals.agent.stage import models_named, perform

    case = await case_from_turn(services, replay.turn_id, allow_private=True)
    if replay.instructions is not None:
        case.instructions = replay.instructions
    async with AsyncExitStack() as stack:
        models = services.models
        if replay.model and replay.model != models.profile().name:
            models = await stack.enter_async_context(aclosing(models_named(services, replay.model)))
        done = await perform(services, models, case)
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
