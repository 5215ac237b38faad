"""An admin's own conversations in Chat."""

from dataclasses import dataclass
from datetime import datetime

from sqlmodel import Session, col, func, select

from core.admin.insight.chat import message_in
from core.admin.insight.traces import Trace
from core.admin.insight.viewer import Viewer
from core.store import journal
from core.store.dashboard import ChatFile, ChatTurn
from core.store.turns import TurnRecord as Turn
from core.types.events import ApprovalAsked
from core.types.messages import conversation_of
from core.types.outlet import Button


@dataclass(frozen=True)
class Conversation:
    id: str
    title: str
    last_at: datetime


@dataclass(frozen=True)
class ShownFile:
    id: str
    name: str
    media_type: str
    is_reply: bool


@dataclass(frozen=True)
class Exchange:
    turn: Turn
    note: str
    buttons: list[Button]
    files: list[ShownFile]


def latest(session: Session, viewer: Viewer, limit: int) -> list[Conversation]:
    """The last one used comes first. Each is named by its first question that is not forgotten."""
    kept = (Turn.identity == viewer.actor, Turn.conversation != "", ~col(Turn.erased))
    last_at = func.max(Turn.created_at)
    rows = select(Turn.conversation, last_at).where(*kept).group_by(Turn.conversation)
    found = []
    for name, at in session.exec(rows.order_by(last_at.desc()).limit(limit)).all():
        asked = select(Turn).where(*kept, Turn.conversation == name).order_by(col(Turn.created_at))
        first = session.exec(asked.limit(1)).one()
        title = first.question.strip() or ", ".join(one.name for one in _files(session, first.id))
        found.append(Conversation(first.address["place"]["thread"], title, at))
    return found


def exchanges(session: Session, viewer: Viewer, chat_id: str, limit: int) -> list[Exchange]:
    """The latest, oldest first."""
    here = Turn.conversation == conversation_of(message_in(viewer, chat_id))
    rows = (
        select(Turn, ChatTurn)
        .outerjoin(ChatTurn, col(ChatTurn.turn_id) == Turn.id)
        .where(here, Turn.identity == viewer.actor)
        .order_by(col(Turn.created_at).desc(), col(Turn.work_id).desc())
    )
    return [
        Exchange(
            turn,
            note=shown.note if shown else "",
            buttons=[Button(**one) for one in shown.buttons] if shown else [],
            files=_files(session, turn.id),
        )
        for turn, shown in reversed(session.exec(rows.limit(limit)).all())
    ]


def draft(session: Session, turn_id: str) -> str:
    return session.exec(select(ChatTurn.draft).where(ChatTurn.turn_id == turn_id)).first() or ""


def awaited_approval(session: Session, trace: Trace) -> ApprovalAsked | None:
    for asked in trace.of(ApprovalAsked)[-1:]:
        entry = journal.get(session, trace.turn.id, asked.call_key.partition(":")[2])
        if entry and entry.stage == "asked":
            return asked
    return None


def _files(session: Session, turn_id: str) -> list[ShownFile]:
    rows = select(ChatFile.id, ChatFile.name, ChatFile.media_type, ChatFile.is_reply)
    in_order = rows.where(ChatFile.turn_id == turn_id).order_by(col(ChatFile.position))
    return [ShownFile(*row) for row in session.exec(in_order)]
