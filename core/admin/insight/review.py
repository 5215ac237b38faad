"""What an admin can do about a turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sqlmodel import Session, col, select

from core.admin.insight.traces import readable
from core.admin.insight.viewer import Viewer
from core.agent.router.endpoint import Verdict
from core.base.errors import CorvidError
from core.knowledge import corrections
from core.store import turns
from core.store.work import UNFINISHED, Work
from core.types.audience import TEAM
from core.types.events import Decision

State = Literal["waiting", "editing", "edited", "stored", "failed"]


@dataclass(frozen=True)
class Correction:
    text: str
    for_team: bool
    state: State  # "editing": it is stored, and the posted reply is still to be changed
    outcome: str = ""


def mark_reviewed(viewer: Viewer, turn_id: str, reviewed: bool = True) -> None:
    viewer.db.run(turns.change, turn_id, {"reviewed": reviewed})


def correct_route(viewer: Viewer, turn_id: str, decision: Decision, tools: Sequence[str]) -> None:
    turn = viewer.db.run(readable, viewer, turn_id).turn
    if decision == "needs_search" and not tools:
        raise CorvidError("Choose the tool that this question needs.")
    takes_tools = decision in ("needs_search", "autonomous_task")
    verdict = Verdict(
        decision=decision,
        tools=list(tools) if takes_tools else [],
        several_parts=takes_tools and turn.route.get("several_parts", False),
    )
    viewer.db.run(turns.change, turn_id, {"route_correction": verdict.model_dump()})
    viewer.record("route_corrected", turn.ref)


async def correct_answer(viewer: Viewer, turn_id: str, text: str, for_team: bool = False) -> None:
    """Queued, since only a running Corvid can edit the posted reply."""
    await viewer.db.call(readable, viewer, turn_id)
    text = viewer.deps.redact(corrections.checked(text))
    asked = {"turn_id": turn_id, "text": text, "admin": viewer.actor, "for_team": for_team}
    await viewer.deps.work.enqueue("correct", asked, order=_order_of(turn_id))
    await viewer.db.call(turns.change, turn_id, {"reviewed": True})


def correction_of(session: Session, viewer: Viewer, turn_id: str) -> Correction | None:
    """The latest, which may still be waiting."""
    turn = turns.get(session, turn_id)
    if turn is None or (turn.private and not viewer.has_opened(turn)):
        return None
    jobs = select(Work).where(Work.order_key == _order_of(turn_id)).order_by(col(Work.id).desc())
    job = session.exec(jobs.limit(1)).first()
    if job and job.status in UNFINISHED:
        state: State = "editing" if job.state else "waiting"
        return Correction(job.payload["text"], bool(job.payload.get("for_team")), state)
    stored = corrections.stored_for(session, turn_id)
    text = "\n".join(one.text for one in corrections.as_evidence(session, turn_id))
    if stored and turn.corrected and not turn.erased:
        text = turn.answer  # as it was typed: a long one is stored in chunks that overlap
    for_team = stored is not None and stored.audience == TEAM
    if job and job.error:
        return Correction(text, for_team, "failed", job.error)
    if stored is None:
        return None
    # One made in chat has no job here, or is newer than it.
    is_its_job = job and job.finished_at and job.finished_at >= stored.updated_at
    result = job.result if job and is_its_job else {}
    state = "edited" if result.get("edited") else "stored"
    return Correction(text, for_team, state, result.get("outcome", ""))


def readers_of(session: Session, turn_id: str) -> str:
    """Whom a turn's correction serves, unless it is made the team's."""
    turn = turns.get(session, turn_id)
    if turn is None or turn.audience.startswith("dm:"):
        return f"only {turn.name or turn.identity if turn else 'the asker'}"
    channel = f"#{turn.place_name}" if turn.place_name else "its channel"
    return f"those who can read {channel} on {turn.platform.title()}"


def _order_of(turn_id: str) -> str:
    return f"correct:{turn_id}"
