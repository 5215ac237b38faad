"""What an admin can do about a turn."""

from collections.abc import Sequence

from sqlmodel import Session

from core.admin.insight.traces import readable
from core.admin.insight.viewer import Viewer
from core.agent.router.endpoint import Verdict
from core.base.errors import CorvidError
from core.knowledge import corrections
from core.store import documents, turns
from core.types.events import Decision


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


async def correct_answer(viewer: Viewer, turn_id: str, text: str) -> int | None:
    """Queued, since only a running Corvid can edit the posted reply. Returns the work's id."""
    await viewer.db.call(readable, viewer, turn_id)
    text = corrections.checked(text)
    await viewer.db.call(turns.change, turn_id, {"reviewed": True})
    asked = {"turn_id": turn_id, "text": viewer.deps.redact(text), "admin": viewer.actor}
    return await viewer.deps.work.enqueue("correct", asked, order=f"correct:{turn_id}")


def correction_of(session: Session, viewer: Viewer, turn_id: str) -> str | None:
    turn = turns.get(session, turn_id)
    if turn is None or (turn.private and not viewer.has_opened(turn)):
        return None
    stored = documents.find(session, turn.audience, documents.CORRECTION_OF + turn_id)
    chunks = documents.chunks_of(session, stored.id) if stored else []
    return "\n".join(chunk.text for chunk in chunks) or None
