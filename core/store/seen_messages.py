"""Where each chat message that Corvid took or quoted lies, so that it can be looked at again.

The rows hold no text.
"""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import JSON, Executable, Index, bindparam
from sqlmodel import Field, Session, SQLModel, col, delete, func, select, update

from core.base.batching import sql_batches
from core.store.derivations import Derivation
from core.store.engine import Prepared, insert
from core.types.messages import Message, Place, message_ref


class SeenMessage(SQLModel, table=True):
    __tablename__ = "seen_message"
    __table_args__ = (Index("ix_seen_message_location", "location", "sent_at"),)

    ref: str = Field(primary_key=True)
    platform: str
    location: str  # messages that share one are read back together
    place: dict[str, Any] = Field(sa_type=JSON)
    author: str = ""  # empty unless it was meant for Corvid
    sent_at: datetime
    as_of: datetime  # the platform's time of the version that Corvid knows
    # How many times events were missed since it was last checked. A count, so that a check
    # which began before the latest gap cannot clear that gap.
    doubts: int = Field(default=0, index=True)

    @property
    def id(self) -> str:
        return self.ref.rpartition(":")[2]


_IS_IN_DOUBT = col(SeenMessage.doubts) > 0
_IS_A_SOURCE = select(Derivation.child).where(Derivation.source == SeenMessage.ref).exists()


def note(session: Session, message: Message) -> None:
    """The message, its thread's root and what it replies to. Commands and presses lie nowhere."""
    if message.sent_at is None:
        return
    known = message.edited_at or message.sent_at
    quoted = {message.place.thread}
    if (remark := message.replied_to) and remark.sent_at and not remark.is_own:
        quoted.add(remark.id)
    authors = dict.fromkeys(quoted - {""}, "") | {message.id: message.sender.identity}
    rows = []
    for message_id, author in authors.items():
        place = message.place.model_copy(update={"name": ""})
        if message_id == place.thread and not place.parent:  # a root lies in the channel
            place = place.model_copy(update={"thread": ""})
        rows.append(
            {
                "ref": message_ref(place, message_id),
                "platform": place.platform,
                "location": place.key,
                "place": place.model_dump(),
                "author": author,
                "sent_at": message.sent_at,
                "as_of": known,
            }
        )
    _add(session, *rows)


@Prepared
def _add(session: Session) -> Executable:
    row = insert(session, SeenMessage)
    return row.on_conflict_do_update(
        index_elements=["ref"],
        set_={"author": row.excluded.author},
        where=col(SeenMessage.author) == "",
    )


def note_edit(session: Session, message: Message) -> bool:
    """False if Corvid already knows this version, or a later one."""
    row = session.get(SeenMessage, message.ref)
    if row and message.edited_at:
        if message.edited_at <= row.as_of:
            return False
        row.as_of = message.edited_at
    return True


def was_taken(session: Session, ref: str) -> bool:
    row = session.get(SeenMessage, ref)
    return bool(row and row.author)


def any_taken_after(session: Session, place: Place, moment: datetime) -> bool:
    rows = select(SeenMessage.ref).where(
        SeenMessage.location == place.key,
        SeenMessage.sent_at > moment,
        SeenMessage.author != "",
    )
    return session.exec(rows.limit(1)).first() is not None


def latest_by_location(session: Session, platform: str) -> list[SeenMessage]:
    """One message that was taken in each place, from the place last used to the first."""
    latest = (
        select(func.max(SeenMessage.ref))
        .where(SeenMessage.platform == platform, SeenMessage.author != "")
        .group_by(SeenMessage.location)
    )
    rows = select(SeenMessage).where(col(SeenMessage.ref).in_(latest))
    return list(session.exec(rows.order_by(col(SeenMessage.sent_at).desc())))


def doubt_all(session: Session, platform: str) -> None:
    rows = update(SeenMessage).where(col(SeenMessage.platform) == platform, _IS_A_SOURCE)
    session.exec(rows.values(doubts=SeenMessage.doubts + 1))


def any_in_doubt(session: Session) -> bool:
    return _any_in_doubt(session).first() is not None


_any_in_doubt = Prepared(lambda _: select(SeenMessage.ref).where(_IS_IN_DOUBT).limit(1))


def in_doubt(session: Session, *conditions: Any, limit: int | None = None) -> list[SeenMessage]:
    """The newest first."""
    rows = select(SeenMessage).where(_IS_IN_DOUBT, *conditions)
    return list(session.exec(rows.order_by(col(SeenMessage.sent_at).desc()).limit(limit)))


def in_doubt_among(session: Session, refs: Collection[str]) -> list[SeenMessage]:
    batches = (in_doubt(session, col(SeenMessage.ref).in_(some)) for some in sql_batches(refs))
    return [row for batch in batches for row in batch]


def settle(session: Session, rows: Sequence[SeenMessage]) -> None:
    _settle(session, *({"checked": row.ref, "known": row.doubts} for row in rows))


@Prepared
def _settle(_: Session) -> Executable:
    is_it = col(SeenMessage.ref) == bindparam("checked")
    return (
        update(SeenMessage)
        .where(is_it, col(SeenMessage.doubts) == bindparam("known"))
        .values(doubts=0)
    )


def delete_unused(session: Session, before: datetime) -> None:
    session.exec(delete(SeenMessage).where(col(SeenMessage.sent_at) < before, ~_IS_A_SOURCE))
