"""The messages that Corvid posted, so that a retry edits them and never posts again."""

from collections.abc import Collection, Sequence
from datetime import datetime

from sqlalchemy import JSON, Executable, UniqueConstraint, bindparam
from sqlmodel import Field, Session, SQLModel, col, delete, select, update

from core.store import derivations
from core.store.engine import BIG_ID, Prepared


class Post(SQLModel, table=True):
    __table_args__ = (
        UniqueConstraint("reply_key", "position", name="uq_post_reply_key_position"),
        {"sqlite_autoincrement": True},
    )

    id: int = Field(default=None, primary_key=True, sa_type=BIG_ID)
    reply_key: str
    position: int
    # None from just before the request until its response: the post may or may not exist.
    message_id: str | None = Field(default=None, index=True)
    sent: dict[str, str] = Field(default_factory=dict, sa_type=JSON)  # until then, to find it by
    digest: str = ""  # of what it shows, so that a retry leaves a finished message alone
    created_at: datetime = Field(index=True)


class Notice(SQLModel, table=True):
    """A message for a user of the API or the terminal, kept until they next come by."""

    __table_args__ = ({"sqlite_autoincrement": True},)

    id: int = Field(default=None, primary_key=True)
    identity: str = Field(index=True)
    text: str


def of_reply(session: Session, reply_key: str) -> list[Post]:
    rows = select(Post).where(Post.reply_key == reply_key).order_by(col(Post.position))
    return list(session.exec(rows))


def reply_key_of(session: Session, message_id: str) -> str | None:
    return session.exec(select(Post.reply_key).where(Post.message_id == message_id)).first()


def save(session: Session, post: Post) -> Post:
    stored = session.merge(post)
    session.flush()
    post.id = stored.id
    return post


def confirm(session: Session, post: Post) -> None:
    shown: dict[str, object] = {"message_id": post.message_id, "digest": post.digest, "sent": {}}
    session.exec(update(Post).where(col(Post.id) == post.id).values(shown))


def unsettle(session: Session, post_id: int) -> None:
    session.exec(update(Post).where(col(Post.id) == post_id).values(digest=""))


def remove(session: Session, post_id: int) -> None:
    session.exec(delete(Post).where(col(Post.id) == post_id))


def blank(session: Session, reply_keys: Sequence[str]) -> None:
    session.exec(update(Post).where(col(Post.reply_key).in_(reply_keys)).values(sent={}))


def delete_older(session: Session, before: datetime) -> None:
    session.exec(delete(Post).where(col(Post.created_at) < before))


def leave_notice(session: Session, notice: Notice, post: Post, sources: Collection[str]) -> None:
    """`post` only marks its key as used."""
    if not of_reply(session, post.reply_key):
        session.add_all([notice, post])
        session.flush()
        if not derivations.link(session, f"notice:{notice.id}", sources):
            session.delete(notice)


def take_notices(session: Session, identity: str) -> list[str]:
    if waiting := _notices(session, identity=identity).all():
        erase_notices(session, [notice.id for notice in waiting])
    return [notice.text for notice in waiting]


@Prepared
def _notices(_: Session) -> Executable:
    rows = select(Notice).where(Notice.identity == bindparam("identity"))
    return rows.order_by(col(Notice.id)).with_for_update()


def erase_notices(session: Session, ids: Sequence[str]) -> None:
    session.exec(delete(Notice).where(col(Notice.id).in_(map(int, ids))))
