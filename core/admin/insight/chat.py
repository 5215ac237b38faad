"""The dashboard's own conversation with Corvid."""

from sqlmodel import Session, col, select

from core.admin.insight.viewer import Hidden, Viewer
from core.store import controls, posts, turns, work
from core.store.posts import Notice
from core.types.messages import Message


async def send(viewer: Viewer, text: str, afresh: bool) -> str | None:
    """Queue a turn, which the viewer may then read. `afresh` keeps earlier chats out of it."""
    from core.types.messages import conversation_of

    deps, message = viewer.deps, Message.direct(text, viewer.admin.user_id, "dashboard")
    if afresh:
        now = deps.clock.now().isoformat()
        await viewer.db.call(controls.put, conversation_of(message), "history_from", now)
    return await deps.queue_turn(message)


def rate(viewer: Viewer, turn_id: str, feedback: int | None) -> None:
    _check_own(viewer, turn_id)
    viewer.db.run(turns.rate, turn_id, feedback)


def stop(viewer: Viewer, turn_id: str) -> None:
    _check_own(viewer, turn_id)
    if (turn := viewer.db.run(turns.get, turn_id)) and turn.work_id:
        now = viewer.deps.clock.now()
        viewer.db.run(work.change, turn.work_id, {"stop_asked": True, "due_at": now})


def notices(session: Session, viewer: Viewer) -> list[str]:
    """The reminders that were set in Chat and have fallen due."""
    rows = select(Notice.text).where(Notice.identity == viewer.actor)
    return list(session.exec(rows.order_by(col(Notice.id))))


def dismiss_notices(viewer: Viewer) -> None:
    viewer.db.run(posts.take_notices, viewer.actor)


def _check_own(viewer: Viewer, turn_id: str) -> None:
    if (turn := viewer.db.run(turns.get, turn_id)) and turn.identity != viewer.actor:
        raise Hidden
