"""Switches that people set from chat, which take effect with no restart."""

from collections.abc import Collection
from typing import Literal

from sqlalchemy import Executable, bindparam
from sqlmodel import Field, Session, SQLModel, col, delete, select

from core.store.engine import Prepared, insert

Name = Literal[
    "blocked",  # an identity
    "paused",  # a place
    "instructions",  # a place or a server
    "memory_off",  # a place or a server
    "reading_off",  # a place or a server whose chat Corvid may not read
    "indexing",  # a channel or a server: "on" or "off"
    "unindexed_until",  # an identity; what they wrote before this time stays out of the index
    "following",  # a thread that Corvid was called into; the value is who called
    "quiet",  # a thread that was handed to people
    "history_from",  # a conversation; the value is when it was started afresh
    "served",  # a Discord server; the value is its name
    "unserved",  # likewise
    "first_connected",  # a platform; the value is when
    "heard_until",  # a platform; the value is when Corvid last knew it had missed nothing there
    "findings",  # a platform; the value is what its check found when its tokens last changed
    "creation_link",  # a platform; the value opens its form for a new app, filled in
    "crashed_at",  # Corvid itself; the value is when a process was last found dead
]


class Control(SQLModel, table=True):
    subject: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    value: str = ""


def put(session: Session, subject: str, name: Name, value: str = "") -> None:
    row = insert(session, Control).values(subject=subject, name=name, value=value)
    keys = ["subject", "name"]
    session.exec(row.on_conflict_do_update(index_elements=keys, set_={"value": value}))


def clear(session: Session, subject: str, name: Name) -> None:
    session.exec(delete(Control).where(col(Control.subject) == subject, col(Control.name) == name))


def read(session: Session, subjects: Collection[str]) -> dict[str, str]:
    """The controls on any of the subjects, by name. A later subject outranks an earlier one."""
    rows = _of_subjects(session, subjects=list(subjects))
    rank = {subject: position for position, subject in enumerate(subjects)}
    return {row.name: row.value for row in sorted(rows, key=lambda row: rank[row.subject])}


@Prepared
def _of_subjects(_: Session) -> Executable:
    return select(Control).where(col(Control.subject).in_(bindparam("subjects")))
