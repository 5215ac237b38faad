"""Finding turns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement
from sqlmodel import Session, and_, col, or_, select

from core.admin.insight.sql import PAGE_SIZE, Page, contains, pages_of, search_words
from core.admin.insight.viewer import Viewer
from core.store.people import Identity
from core.store.turns import TurnRecord

MOST_LISTED = 1000

_REFERENCE = re.compile(r"\b[0-9a-f]{12}\b")
# All that a private turn shows. A new column is hidden until it is named here.
_FIGURES = (
    *("id", "created_at", "platform", "identity", "name", "private", "erased", "status"),
    *("decision", "route", "route_correction", "tools", "model", "llm_calls", "prompt_tokens"),
    *("completion_tokens", "cost_usd", "latency_ms", "grounded", "grounding", "score"),
    *("score_grounding", "score_completeness", "score_specificity", "score_redundancy"),
    *("score_faithfulness", "confidence", "feedback", "unanswered", "reviewed"),
    *("unsupported", "corrected"),
)
_TEXTS = ("place_name", "question", "answer", "error")
COLUMNS = (*_FIGURES, *_TEXTS)


@dataclass(frozen=True)
class Filters:
    id: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    platform: str | None = None
    model: str | None = None
    identity: str | None = None
    decision: str | None = None
    tool: str | None = None
    score_from: float = 0
    score_to: float = 1
    feedback: int | None = None
    failed: bool = False
    text: str = ""


@dataclass(frozen=True)
class Shown:
    """A turn as one viewer may see it."""

    turn: TurnRecord  # a copy, of `COLUMNS` alone
    hidden: bool  # its text is withheld


def shown(viewer: Viewer, turn: TurnRecord) -> Shown:
    hidden = turn.private and not viewer.has_opened(turn)
    fields = {name: getattr(turn, name) for name in (_FIGURES if hidden else COLUMNS)}
    return Shown(TurnRecord(**fields), hidden)


def listing(session: Session, viewer: Viewer, filters: Filters, page: int = 1) -> Page[Shown]:
    where = list(conditions(session, viewer, filters))
    return page_of(session, viewer, where, [col(TurnRecord.created_at).desc()], page)


def page_of(
    session: Session, viewer: Viewer, where: Sequence[Any], order: Sequence[Any], page: int
) -> Page[Shown]:
    """One pass both counts and finds the page, since a search may read every turn."""
    matching = select(TurnRecord.id).where(*where).order_by(*order)
    ids = session.exec(matching.limit(MOST_LISTED)).all()
    start = (min(page, pages_of(len(ids))) - 1) * PAGE_SIZE
    return Page(by_ids(session, viewer, list(ids[start : start + PAGE_SIZE])), len(ids))


def by_ids(session: Session, viewer: Viewer, ids: list[str]) -> list[Shown]:
    rows = session.exec(select(TurnRecord).where(col(TurnRecord.id).in_(ids)))
    found = {turn.id: shown(viewer, turn) for turn in rows}
    return [found[turn_id] for turn_id in ids if turn_id in found]


def by_reference(session: Session, text: str) -> str | None:
    """The turn that a pasted reference, error message or link names."""
    named = _REFERENCE.findall(text[:1000].lower())
    return session.exec(select(TurnRecord.id).where(col(TurnRecord.id).in_(named))).first()


def exists(session: Session, platforms: Sequence[str] = ()) -> bool:
    rows = select(TurnRecord.id).limit(1)
    rows = rows.where(col(TurnRecord.platform).in_(platforms)) if platforms else rows
    return session.exec(rows).first() is not None


def people(session: Session) -> dict[str, str]:
    """Everyone's label, by identity."""
    rows = session.exec(select(Identity.id, Identity.name).order_by(Identity.name, Identity.id))
    return {identity: f"{name} ({identity})" if name else identity for identity, name in rows}


def identity_in(label: str) -> str:
    """The identity that one of those labels names, whatever the name was then."""
    return label.removesuffix(")").rpartition("(")[2] if label.endswith(")") else label


def tools_used(session: Session) -> list[str]:
    combinations = session.exec(select(TurnRecord.tools).distinct())
    return sorted({name for names in combinations for name in names.split(",") if name})


def conditions(session: Session, viewer: Viewer, filters: Filters) -> Iterator[ColumnElement[bool]]:
    for name in ("id", "platform", "model", "identity", "decision", "feedback"):
        if (wanted := getattr(filters, name)) is not None:
            yield getattr(TurnRecord, name) == wanted
    if filters.since:
        yield col(TurnRecord.created_at) >= filters.since
    if filters.until:
        yield col(TurnRecord.created_at) < filters.until
    if filters.tool:
        yield col(TurnRecord.tools).contains(f",{filters.tool},", autoescape=True)
    if (filters.score_from, filters.score_to) != (0, 1):
        yield col(TurnRecord.score).between(filters.score_from, filters.score_to)
    if filters.failed:
        yield col(TurnRecord.status) == "failed"
    if words := search_words(filters.text):
        # Even whether a private turn matches would tell what it says.
        yield and_(viewer.readable_turns(), *(_says(session, word) for word in words))


def _says(session: Session, word: str) -> ColumnElement[bool]:
    columns = (col(TurnRecord.question), col(TurnRecord.answer))
    return or_(*(contains(session, column, word) for column in columns))
