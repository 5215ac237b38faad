"""Saved cases and replays, which quote a turn and so are as private as it is."""

from dataclasses import dataclass
from datetime import datetime

from sqlmodel import Session, col, select

from core.admin.cases.case import Case
from core.admin.insight import traces
from core.admin.insight.sql import Page, paged
from core.admin.insight.viewer import Hidden, Viewer
from core.store import evaluations
from core.store.evaluations import Replay, SavedCase
from core.store.turns import TurnRecord


@dataclass(frozen=True)
class ShownCase:
    ref: str
    turn_id: str
    created_at: datetime
    question: str | None = None  # None while it is private
    expects: str = ""


def saved_cases(session: Session, viewer: Viewer, page: int = 1) -> Page[ShownCase]:
    """Once its turn has expired, nothing says that a case's channel is still open."""
    rows = (
        select(SavedCase, viewer.readable_turns())
        .outerjoin(TurnRecord, col(TurnRecord.id) == SavedCase.turn_id)
        .order_by(col(SavedCase.id).desc())
    )
    return paged(session, rows, page, _shown)


def replays(session: Session, viewer: Viewer, turn_id: str) -> list[Replay]:
    """A new answer may quote anything in the prompts, so it shows only where they do."""
    trace = traces.trace(session, viewer, turn_id)
    return evaluations.replays(session, turn_id) if trace and not trace.steps_hidden else []


async def save_case(
    viewer: Viewer, turn_id: str, phrases: list[str], tools: list[str], category: str
) -> None:
    from core.admin.cases.saving import save_case

    await viewer.db.call(_check_whole_trace_shows, viewer, turn_id)
    await save_case(viewer.deps, turn_id, phrases, tools, category, allow_private=True)


async def replay(viewer: Viewer, turn_id: str, model: str, instructions: str) -> None:
    from core.admin.cases.replay import request_replay

    await viewer.db.call(_check_whole_trace_shows, viewer, turn_id)
    changes = (model.strip() or None, instructions.strip() or None)
    await request_replay(viewer.deps, turn_id, *changes, allow_private=True)


def _check_whole_trace_shows(session: Session, viewer: Viewer, turn_id: str) -> None:
    if traces.readable(session, viewer, turn_id).steps_hidden:
        raise Hidden


def _shown(saved: SavedCase, readable: bool | None) -> ShownCase:
    if not readable:
        return ShownCase(saved.ref, saved.turn_id, saved.created_at)
    case = Case.model_validate(saved.case)
    expects = ", ".join(" or ".join(one) for one in (*case.expect_tools, *case.expect_text))
    return ShownCase(saved.ref, saved.turn_id, saved.created_at, case.question, expects)
