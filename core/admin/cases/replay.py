"""Asking for a stored turn to be answered again, with another model or other instructions."""

from sqlmodel import Session

from core.admin.cases.saving import FORGOTTEN, case_from_turn
from core.admin.deps import AdminDeps
from core.base.errors import CorvidError
from core.store import derivations, evaluations, work
from core.store.evaluations import Replay

REPLAY_JOB = "replay"


async def request_replay(
    deps: AdminDeps,
    turn_id: str,
    model: str | None = None,
    instructions: str | None = None,
    allow_private: bool = False,
) -> Replay:
    """Queue a replay. None keeps the configured model, or the turn's own instructions."""
    await case_from_turn(deps, turn_id, allow_private)
    name = (model or "").strip() or None
    replay = Replay(
        created_at=deps.clock.now(), turn_id=turn_id, model=name, instructions=instructions
    )
    await deps.db.call(_queue, replay)
    deps.work.wake()
    return replay


def _queue(session: Session, replay: Replay) -> None:
    evaluations.add(session, replay)
    if not derivations.link(session, replay.ref, [f"turn:{replay.turn_id}"]):
        raise CorvidError(FORGOTTEN)
    work.add(session, REPLAY_JOB, {"id": replay.id}, replay.created_at)
