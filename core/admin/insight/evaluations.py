"""Evaluation runs, saved cases and replays. What quotes a turn is as private as it is."""

from dataclasses import dataclass, replace
from datetime import datetime

from sqlmodel import Session, col, select
from sqlmodel.sql.expression import Select

from core.admin.cases.case import Case
from core.admin.insight import traces
from core.admin.insight.sql import Page, paged
from core.admin.insight.turns import Filters, conditions
from core.admin.insight.viewer import Hidden, Viewer
from core.store import evaluations
from core.store.evaluations import EvalResult, EvalRun, Replay, SavedCase
from core.store.turns import TurnRecord

_MOST_RUNS = 50


@dataclass(frozen=True)
class ShownCase:
    ref: str
    turn_id: str
    created_at: datetime
    question: str | None = None  # None while it is private
    expects: str = ""


@dataclass(frozen=True)
class Failure:
    result: EvalResult
    case: ShownCase | None  # a saved case's result keeps no text, so the case stands for it


def runs(session: Session, filters: Filters) -> list[EvalRun]:
    """Newest first. A run has no platform."""
    rows = select(EvalRun).order_by(col(EvalRun.id).desc())
    rows = rows.where(EvalRun.model == filters.model) if filters.model else rows
    rows = rows.where(EvalRun.created_at >= filters.since) if filters.since else rows
    return list(session.exec(rows.limit(_MOST_RUNS)))


def models_run(session: Session) -> list[str]:
    return list(session.exec(select(EvalRun.model).distinct()))


def failures(session: Session, viewer: Viewer, run_id: int) -> list[Failure]:
    failed = [result for result in evaluations.results(session, run_id) if not result.passed]
    rows = session.exec(_cases(viewer)) if any(not one.problem for one in failed) else ()
    saved = {f"saved-{case.id}": _shown(case, readable) for case, readable in rows}
    return [Failure(result, saved.get(result.case_id)) for result in failed]


def saved_cases(
    session: Session, viewer: Viewer, filters: Filters, page: int = 1
) -> Page[ShownCase]:
    """Those saved in the period, from turns of the platform and model."""
    rows = _cases(viewer).where(*conditions(session, viewer, replace(filters, since=None)))
    rows = rows.where(SavedCase.created_at >= filters.since) if filters.since else rows
    return paged(session, rows.order_by(col(SavedCase.id).desc()), page, _shown)


def saved_case_of(session: Session, viewer: Viewer, turn_id: str) -> Case | None:
    row = session.exec(_cases(viewer).where(SavedCase.turn_id == turn_id)).first()
    return Case.model_validate(row[0].case) if row and row[1] else None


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


def _cases(viewer: Viewer) -> Select[SavedCase, bool]:
    """Once its turn has expired, nothing says that a case's channel is still open."""
    rows = select(SavedCase, viewer.readable_turns())
    return rows.outerjoin(TurnRecord, col(TurnRecord.id) == SavedCase.turn_id)


def _check_whole_trace_shows(session: Session, viewer: Viewer, turn_id: str) -> None:
    if traces.readable(session, viewer, turn_id).steps_hidden:
        raise Hidden


def _shown(saved: SavedCase, readable: bool | None) -> ShownCase:
    if not readable:
        return ShownCase(saved.ref, saved.turn_id, saved.created_at)
    case = Case.model_validate(saved.case)
    expects = ", ".join(" or ".join(one) for one in (*case.expect_tools, *case.expect_text))
    return ShownCase(saved.ref, saved.turn_id, saved.created_at, case.question, expects)
