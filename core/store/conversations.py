"""What a conversation keeps beside its questions and answers: quotes, calls, files, a summary."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import JSON, ColumnElement, Executable, String, bindparam, column, table
from sqlmodel import Field, Session, SQLModel, col, delete, select, update

from core.store import controls, derivations, tables
from core.store.engine import Prepared, insert, select_as
from core.types.context import attachment_ref

ALWAYS = datetime.fromtimestamp(0, UTC)


class TurnContext(SQLModel, table=True):
    """What later prompts repeat of a turn."""

    turn_id: str = Field(primary_key=True)
    kept: dict[str, Any] = Field(sa_type=JSON)  # a `core.types.context.Kept`


class AttachedText(SQLModel, table=True):
    """What was read from an attachment, or the whole of a tool's long result."""

    turn_id: str = Field(primary_key=True)
    position: int = Field(primary_key=True)
    conversation: str = Field(index=True)
    created_at: datetime
    name: str
    passages: list[dict[str, Any]] = Field(sa_type=JSON)
    kind: Literal["file", "result"] = Field(default="file", sa_type=String)
    source: str = ""  # the ref of the message that carried it, if that is not its turn's own
    lasting: bool = True  # false if it goes when its turn ends
    preview: str = ""  # stands for it where it is too long, if it is a sheet that queries can read
    problem: str = ""  # what could not be read
    notes: str = ""  # on all of it, once it has been summarised part by part

    @property
    def ref(self) -> str:
        return attachment_ref(self.turn_id, self.position)


class ConversationSummary(SQLModel, table=True):
    """Stands for a conversation's turns from `since` up to the one asked at `until`."""

    id: str = Field(primary_key=True)  # new each time, since an erased ref stays erased
    conversation: str = Field(index=True)
    since: datetime
    until: datetime
    last_turn_id: str = Field(index=True)
    text: str


class Summary(NamedTuple):
    id: str
    since: datetime
    until: datetime
    text: str

    @property
    def ref(self) -> str:
        return f"summary:{self.id}"


_add_context = Prepared(lambda session: insert(session, TurnContext).on_conflict_do_nothing())


def restarted_at(session: Session, conversation: str) -> datetime:
    """When someone last said `new` there."""
    afresh = controls.read(session, [conversation]).get("history_from")
    return datetime.fromisoformat(afresh) if afresh else ALWAYS


def keep_context(session: Session, turn_id: str, kept: object) -> None:
    _add_context(session, {"turn_id": turn_id, "kept": kept})


def summary_of(session: Session, conversation: str) -> Summary | None:
    row = _summary(session, conversation=conversation).first()
    return Summary(*row) if row else None


@Prepared
def _summary(_: Session) -> Executable:
    theirs = col(ConversationSummary.conversation) == bindparam("conversation")
    return select_as(Summary, ConversationSummary).where(theirs)


def replace_summary(session: Session, summary: ConversationSummary) -> None:
    theirs = col(ConversationSummary.conversation) == summary.conversation
    session.exec(delete(ConversationSummary).where(theirs))
    session.add(summary)


def files(session: Session, conversation: str, since: datetime, limit: int) -> list[AttachedText]:
    """The newest `limit`, oldest first."""
    rows = _files(session, conversation=conversation, since=since, limit=limit)
    return [AttachedText(**row._mapping) for row in rows][::-1]


@Prepared
def _files(_: Session) -> Executable:
    theirs = select(AttachedText).where(
        col(AttachedText.conversation) == bindparam("conversation"),
        col(AttachedText.created_at) >= bindparam("since"),
        col(AttachedText.kind) == "file",
    )
    newest_first = (col(AttachedText.created_at).desc(), col(AttachedText.position).desc())
    return theirs.order_by(*newest_first).limit(bindparam("limit"))


def sent_by(session: Session, identities: Collection[str]) -> list[AttachedText]:
    """The files that came with these people's own messages."""
    turn = table("turn", column("id"), column("identity"))  # its module imports this one
    theirs = select(turn.c.id).where(turn.c.identity.in_(identities))
    own = (col(AttachedText.kind) == "file", col(AttachedText.source) == "")
    rows = select(AttachedText).where(col(AttachedText.turn_id).in_(theirs), *own)
    return list(session.exec(rows.order_by(col(AttachedText.created_at))))


def result(session: Session, conversation: str, name: str) -> AttachedText | None:
    named = select(AttachedText).where(
        AttachedText.conversation == conversation,
        AttachedText.kind == "result",
        AttachedText.name == name,
    )
    return session.exec(named).first()


def keep_notes(session: Session, turn_id: str, position: int, notes: str) -> None:
    file = (col(AttachedText.turn_id) == turn_id, col(AttachedText.position) == position)
    session.exec(update(AttachedText).where(*file).values(notes=notes))


def drop_passing(session: Session, turn_id: str) -> None:
    """Delete what an ending turn could read by rights that a later one must check again."""
    own = col(AttachedText.turn_id) == turn_id
    _delete_files(session, own, ~col(AttachedText.lasting))


def erase(session: Session, turn_ids: Collection[str]) -> None:
    session.exec(delete(TurnContext).where(col(TurnContext.turn_id).in_(turn_ids)))
    derivations.unlink(session, _delete_files(session, col(AttachedText.turn_id).in_(turn_ids)))
    ended = col(ConversationSummary.last_turn_id).in_(turn_ids)
    session.exec(delete(ConversationSummary).where(ended))


def erase_summaries(session: Session, ids: Sequence[str]) -> None:
    session.exec(delete(ConversationSummary).where(col(ConversationSummary.id).in_(ids)))


def erase_files(session: Session, ids: Sequence[str]) -> None:
    for turn_id, _, position in (one.partition(":") for one in ids):
        file = (col(AttachedText.turn_id) == turn_id, col(AttachedText.position) == int(position))
        _delete_files(session, *file)


def _delete_files(session: Session, *which: ColumnElement[bool]) -> list[str]:
    """With their tables. Returns their refs."""
    keys = session.exec(select(AttachedText.turn_id, AttachedText.position).where(*which))
    refs = [attachment_ref(*key) for key in keys]
    tables.erase(session, refs)
    session.exec(delete(AttachedText).where(*which))
    return refs
