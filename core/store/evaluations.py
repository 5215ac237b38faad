"""Evaluation runs, the cases saved from turns, and replays of turns."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import JSON, String
from sqlmodel import Field, Session, SQLModel, col, delete, select, update

from core.store import derivations
from core.store.turns import TurnRecord


class EvalRun(SQLModel, table=True):
    """One suite on one model."""

    id: int = Field(default=None, primary_key=True)
    created_at: datetime
    suite: str
    model: str
    router_help: bool
    cases: int
    passed: int
    tool_call_rate: float | None = None
    tokens: int
    seconds: float

    @property
    def pass_rate(self) -> float:
        return self.passed / self.cases


class EvalResult(SQLModel, table=True):
    id: int = Field(default=None, primary_key=True)
    run_id: int = Field(default=None, index=True)
    case_id: str
    category: str
    passed: bool
    tool_called: bool | None = None  # None if the case expects no tool
    tokens: int
    seconds: float
    problem: str = ""
    answer: str = ""


class SavedCase(SQLModel, table=True):
    # An id is never reused, because the derivation table remembers that it was erased.
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: int = Field(default=None, primary_key=True)
    created_at: datetime
    turn_id: str
    private: bool  # as its turn was when it was saved
    case: dict[str, Any] = Field(sa_type=JSON)

    @property
    def ref(self) -> str:
        return f"case:{self.id}"


class Replay(SQLModel, table=True):
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: int = Field(default=None, primary_key=True)
    created_at: datetime
    turn_id: str = Field(index=True)
    model: str | None = None
    instructions: str | None = None
    status: Literal["queued", "done", "failed"] = Field(default="queued", sa_type=String)
    answer: str = ""
    error: str | None = None
    tools: list[str] = Field(default_factory=list, sa_type=JSON)
    grounding: float | None = None
    score: float | None = None
    tokens: int = 0
    seconds: float = 0

    @property
    def ref(self) -> str:
        return f"replay:{self.id}"


def add(session: Session, row: EvalRun | SavedCase | Replay) -> None:
    """The row has its id afterwards."""
    session.add(row)
    session.flush()


def add_run(session: Session, run: EvalRun, outcomes: Sequence[EvalResult]) -> None:
    add(session, run)
    for outcome in outcomes:
        outcome.run_id = run.id
    session.add_all(outcomes)


def runs(session: Session, limit: int = 50) -> list[EvalRun]:
    """Newest first."""
    return list(session.exec(select(EvalRun).order_by(col(EvalRun.id).desc()).limit(limit)))


def results(session: Session, run_id: int) -> list[EvalResult]:
    rows = select(EvalResult).where(EvalResult.run_id == run_id)
    return list(session.exec(rows.order_by(col(EvalResult.id))))


def previous(session: Session, run: EvalRun) -> EvalRun | None:
    """The last earlier run that can be compared with this one."""
    rows = select(EvalRun).where(
        EvalRun.id < run.id,
        EvalRun.suite == run.suite,
        EvalRun.model == run.model,
        EvalRun.router_help == run.router_help,
    )
    return session.exec(rows.order_by(col(EvalRun.id).desc()).limit(1)).first()


def saved_cases(session: Session) -> list[SavedCase]:
    return list(session.exec(select(SavedCase).order_by(col(SavedCase.id))))


def turns_near_cases(session: Session) -> set[str]:
    """The refs of all turns of the conversations that cases were saved from."""
    saved = select(TurnRecord.conversation).where(col(TurnRecord.id).in_(select(SavedCase.turn_id)))
    near = select(TurnRecord.id).where(col(TurnRecord.conversation).in_(saved))
    return {f"turn:{turn_id}" for turn_id in session.exec(near)}


def erase_cases(session: Session, ids: Sequence[str]) -> None:
    session.exec(delete(SavedCase).where(col(SavedCase.id).in_(map(int, ids))))


def replays(session: Session, turn_id: str) -> list[Replay]:
    """Newest first."""
    rows = select(Replay).where(Replay.turn_id == turn_id)
    return list(session.exec(rows.order_by(col(Replay.id).desc())))


def get_replay(session: Session, replay_id: int) -> Replay | None:
    return session.get(Replay, replay_id)


def change_replay(session: Session, replay_id: int, values: dict[str, Any]) -> None:
    """Stores nothing if the replay was erased meanwhile."""
    session.connection().execute(update(Replay).where(col(Replay.id) == replay_id), values)


def erase_replays(session: Session, ids: Sequence[str]) -> None:
    session.exec(delete(Replay).where(col(Replay.id).in_(map(int, ids))))


def delete_orphaned_replays(session: Session) -> None:
    """A replay lasts as long as its turn's trace."""
    orphans = session.exec(select(Replay).where(col(Replay.turn_id).not_in(select(TurnRecord.id))))
    for replay in orphans.all():
        derivations.unlink(session, [replay.ref])
        session.delete(replay)
