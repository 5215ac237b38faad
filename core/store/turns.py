"""Turns and their traces."""

import json
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

from sqlalchemy import JSON, Executable, Index, String, bindparam
from sqlalchemy import select as select_columns
from sqlmodel import Field, Session, SQLModel, col, delete, select, update

from core.base.batching import sql_batches
from core.store import (
    conversations,
    counters,
    dashboard,
    derivations,
    journal,
    posts,
    returned_files,
)
from core.store.conversations import TurnContext
from core.store.engine import BIG_ID, Prepared, insert
from core.store.work import UNFINISHED, Work, cancel
from core.types.events import EVENT, Event

Status = Literal["running", "done", "failed", "stopped"]


class TurnRecord(SQLModel, table=True):
    """One message and its answer, with the figures that the dashboard filters and sums."""

    __tablename__ = "turn"
    __table_args__ = (
        Index("ix_turn_conversation", "conversation", "created_at"),
        Index("ix_turn_identity", "identity", "created_at"),
        # The dashboard's sums read this alone, and none of the turns' text.
        Index(
            "ix_turn_figures",
            *("created_at", "platform", "model", "identity", "status", "latency_ms", "score"),
            *("feedback", "prompt_tokens", "completion_tokens", "cost_usd"),
        ),
        # The choices of its filters. With `tools` first, SQLite never prefers it to the above.
        Index("ix_turn_kinds", "tools", "model", "platform"),
    )

    id: str = Field(primary_key=True)  # the trace id, and the reference shown in chat
    created_at: datetime
    work_id: int | None = Field(default=None, sa_type=BIG_ID)
    message_ref: str = Field(default="", index=True)
    platform: str
    identity: str
    name: str = ""
    conversation: str = ""
    audience: str = Field(default="", index=True)
    private: bool = True  # from a DM or a channel that is not open: its text is hidden from admins
    place_name: str = ""
    address: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)  # without its tokens
    question: str = ""
    answer: str = ""
    status: Status = Field(default="running", sa_type=String)
    error: str | None = None
    erased: bool = False  # its message was forgotten, so its text is gone
    decision: str | None = None
    route: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)
    route_correction: dict[str, Any] | None = Field(default=None, sa_type=JSON(none_as_null=True))
    tools: str = ""  # ",calculator,weather,"
    model: str = ""
    llm_calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost_usd: float = 0
    latency_ms: float | None = None
    grounded: bool | None = None  # this and the next are the model-free check
    grounding: float | None = None
    score: float | None = None  # the mean of the critic's five axes
    score_grounding: float | None = None
    score_completeness: float | None = None
    score_specificity: float | None = None
    score_redundancy: float | None = None
    score_faithfulness: float | None = None
    confidence: str | None = None
    feedback: int | None = None  # 1 or -1, from the asker
    unanswered: bool = False  # Corvid admitted that it had no answer
    unsupported: bool = False  # it had sources to rest on, and failed the grounding check
    corrected: bool = False  # `answer` is an admin's; the one first given is in its events
    reviewed: bool = False  # an admin has taken it off the review queue

    @property
    def ref(self) -> str:
        return f"turn:{self.id}"


class TurnEvent(SQLModel, table=True):
    id: int = Field(default=None, primary_key=True, sa_type=BIG_ID)
    turn_id: str = Field(index=True)
    data: str  # an Event, as JSON


class PastTurn(NamedTuple):
    """As much of an ended turn as the next one needs."""

    id: str
    message_ref: str
    identity: str
    name: str
    question: str
    answer: str
    status: Status
    route: dict[str, Any]
    created_at: datetime
    kept: dict[str, Any] | None  # of its `TurnContext`

    @property
    def ref(self) -> str:
        return f"turn:{self.id}"


_add = Prepared(lambda session: insert(session, TurnRecord))
_add_events = Prepared(lambda session: insert(session, TurnEvent))
_change = Prepared(lambda _: update(TurnRecord).where(col(TurnRecord.id) == bindparam("turn_id")))


def add(session: Session, values: dict[str, Any]) -> None:
    _add(session, values)


def get(session: Session, turn_id: str) -> TurnRecord | None:
    return session.get(TurnRecord, turn_id)


def change(session: Session, turn_id: str, values: dict[str, Any]) -> None:
    _change(session, turn_id=turn_id, **values)


def rate(session: Session, turn_id: str, feedback: int | None) -> None:
    """A 👎 is news to whoever reviewed the turn before it."""
    queued = {"reviewed": False} if feedback == -1 else {}
    earlier = session.exec(select(TurnRecord.feedback).where(TurnRecord.id == turn_id)).first()
    change(session, turn_id, {"feedback": feedback, **queued})
    if feedback and feedback != earlier:
        counters.add(session, [counters.Count("feedback", ("good" if feedback > 0 else "bad",))])


def add_events(session: Session, turn_id: str, events: Sequence[object]) -> None:
    if events:
        rows = [{"turn_id": turn_id, "data": json.dumps(event)} for event in events]
        _add_events(session, *rows)


def events(session: Session, turn_id: str, skip: int = 0) -> list[Event]:
    rows = select(TurnEvent.data).where(TurnEvent.turn_id == turn_id).order_by(col(TurnEvent.id))
    return [EVENT.validate_python(json.loads(data)) for data in session.exec(rows.offset(skip))]


def recent(session: Session, conversation: str, since: datetime, limit: int) -> list[PastTurn]:
    """A conversation's ended turns, newest first."""
    rows = _recent(session, conversation=conversation, since=since, limit=limit)
    return [PastTurn(*row) for row in rows]


def unbroken(
    session: Session,
    conversation: str,
    since: datetime,
    limit: int,
    now: datetime,
    pause: timedelta,
) -> list[PastTurn]:
    """`recent`, but only back to the last silence that was longer than `pause`."""
    found: list[PastTurn] = []
    with _recent(session, conversation=conversation, since=since, limit=limit) as rows:
        for turn in (PastTurn(*row) for row in rows):
            if (found[-1].created_at if found else now) - turn.created_at > pause:
                break
            found.append(turn)
    return found


@Prepared
def _recent(_: Session) -> Executable:
    own = [getattr(TurnRecord, name) for name in PastTurn._fields if name != "kept"]
    with_context = select_columns(*own, col(TurnContext.kept)).outerjoin(
        TurnContext, col(TurnContext.turn_id) == TurnRecord.id
    )
    ended = with_context.where(
        col(TurnRecord.conversation) == bindparam("conversation"),
        col(TurnRecord.created_at) > bindparam("since"),
        col(TurnRecord.status) != "running",
        ~col(TurnRecord.erased),
    )
    newest_first = (col(TurnRecord.created_at).desc(), col(TurnRecord.work_id).desc())
    return ended.order_by(*newest_first).limit(bindparam("limit"))


def by_message(session: Session, conversation: str) -> dict[str, str]:
    """The ids of a conversation's turns, by the refs of their messages."""
    theirs = select(TurnRecord.message_ref, TurnRecord.id)
    return dict(session.exec(theirs.where(TurnRecord.conversation == conversation)).all())


def answered_among(session: Session, message_refs: Collection[str]) -> set[str]:
    """Those of these messages that were put to Corvid."""
    asked = col(TurnRecord.message_ref).in_(message_refs)
    return set(session.exec(select(TurnRecord.message_ref).where(asked)))


def hide_audience(session: Session, audience: str) -> None:
    """Its own turns, and those elsewhere that read its chat."""
    readers = [ref.removeprefix("turn:") for ref in derivations.children_of(session, [audience])]
    hide = update(TurnRecord).values(private=True)
    session.exec(hide.where(col(TurnRecord.audience) == audience))
    for some in sql_batches(readers):
        session.exec(hide.where(col(TurnRecord.id).in_(some)))


def erase(session: Session, ids: Sequence[str]) -> None:
    """Drop the text of turns, and keep their figures. One in flight goes on, storing no text."""
    these = col(TurnRecord.id).in_(ids)
    session.exec(update(TurnRecord).where(these).values(question="", answer="", erased=True))
    _delete_text(session, ids)
    drop_copies(session, ids)


def drop_copies(session: Session, ids: Sequence[str]) -> None:
    """Drop what turns keep of their prompts and results in order to resume."""
    journal.blank(session, ids)
    posts.blank(session, ids)
    returned_files.erase(session, ids)
    running = col(Work.id).in_(select(TurnRecord.work_id).where(col(TurnRecord.id).in_(ids)))
    session.exec(update(Work).where(running, col(Work.status).in_(UNFINISHED)).values(state={}))


def erase_messages(session: Session, ids: Sequence[str]) -> None:
    """A message lives in its unfinished work; its turn is erased as something derived from it."""
    refs = [f"message:{message_id}" for message_id in ids]
    cancel(session, col(Work.key).in_(refs))
    waiting = (col(TurnRecord.message_ref).in_(refs), col(TurnRecord.status) == "running")
    session.exec(update(TurnRecord).where(*waiting).values(status="stopped"))


def older_than(session: Session, before: datetime, limit: int) -> list[str]:
    rows = select(TurnRecord.id).where(TurnRecord.created_at < before)
    return list(session.exec(rows.limit(limit)))


def remove(session: Session, ids: Collection[str]) -> None:
    """Delete turns. What came from them, such as a saved case, keeps its sources."""
    for turn_id in ids:
        ref = f"turn:{turn_id}"
        lasting = {c for c in derivations.children_of(session, [ref]) if c[5:] not in ids}
        sources = derivations.sources_of(session, [ref]) if lasting else set()
        for child in lasting:
            derivations.link(session, child, [s for s in sources if not s.startswith("turn:")])
    derivations.unlink(session, [f"turn:{turn_id}" for turn_id in ids])
    journal.clear(session, ids)
    _delete_text(session, ids)
    session.exec(delete(TurnRecord).where(col(TurnRecord.id).in_(ids)))


def _delete_text(session: Session, ids: Collection[str]) -> None:
    dashboard.erase_turns(session, ids)
    returned_files.erase(session, ids)
    session.exec(delete(TurnEvent).where(col(TurnEvent.turn_id).in_(ids)))
    conversations.erase(session, ids)
