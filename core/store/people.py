"""The accounts and channels that Corvid has met."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from sqlalchemy import JSON, bindparam
from sqlmodel import Field, Session, SQLModel, col, select, update

from core.store.engine import insert
from core.types.audience import channel_audience
from core.types.messages import Place, Sender


class Identity(SQLModel, table=True):
    id: str = Field(primary_key=True)  # "platform:user id"
    person: str = Field(index=True)  # the same for linked identities; else its own id
    name: str = ""
    space: str = ""  # where it last spoke
    timezone: str | None = None  # chosen with the `timezone` command
    memory_paused: bool = False
    introduced_at: datetime | None = None  # when they were told what is remembered
    left_at: datetime | None = None
    has_admin_role: bool = False  # as last seen; only used to find whom to alert

    @property
    def platform(self) -> str:
        return self.id.partition(":")[0]

    @property
    def user_id(self) -> str:
        return self.id.partition(":")[2]


class Channel(SQLModel, table=True):
    audience: str = Field(primary_key=True)
    platform: str
    space: str
    name: str = ""
    visibility: str  # as last seen. A turn asks the platform; the dashboard goes by this
    place: dict[str, Any] = Field(sa_type=JSON)


_PERSON = select(Identity.person).where(Identity.id == bindparam("identity")).scalar_subquery()
_LINKED = select(Identity).where(Identity.person == _PERSON)


def linked_identities(session: Session, identity: str) -> list[Identity]:
    """The identity and those linked to it; empty if it was never seen."""
    return list(session.exec(_LINKED, params={"identity": identity}))


def meet(session: Session, sender: Sender) -> list[Identity]:
    """Like `linked_identities`, with the sender first, and stored if new or changed."""
    if not (linked := linked_identities(session, sender.identity)):
        new = Identity(id=sender.identity, person=sender.identity, name=sender.name)
        new.space = sender.space
        session.exec(insert(session, Identity).values(new.model_dump()).on_conflict_do_nothing())
        return [new]
    linked.sort(key=lambda identity: identity.id != sender.identity)
    own = linked[0]
    latest = (sender.name or own.name, sender.space or own.space)
    if latest != (own.name, own.space):  # assigning even the same values would cost a flush
        own.name, own.space = latest
    return linked


def change(session: Session, identities: Collection[str], values: dict[str, Any]) -> None:
    session.exec(update(Identity).where(col(Identity.id).in_(identities)).values(values))


def everyone(session: Session) -> list[Identity]:
    return list(session.exec(select(Identity).order_by(col(Identity.id))))


def note_departure(session: Session, identity: str, now: datetime) -> None:
    """Also of someone who never spoke to Corvid, and whom the settings may yet name."""
    row = insert(session, Identity).values(Identity(id=identity, person=identity).model_dump())
    session.exec(row.on_conflict_do_nothing())
    change(session, [identity], {"left_at": now})


def role_admins(session: Session) -> list[Identity]:
    return list(session.exec(select(Identity).where(col(Identity.has_admin_role))))


def note_channel(session: Session, place: Place) -> bool:
    """Store a channel as it is now. True if that is news."""
    audience = channel_audience(place)
    known = session.get(Channel, audience)
    # A thread's name is its own, and says nothing of its channel's.
    name = place.name if (place.name and place.kind == "channel") or not known else known.name
    whole = place.model_copy(update={"kind": "channel", "thread": "", "name": name})
    values = whole.model_dump(include={"platform", "space", "name", "visibility"})
    values["place"] = whole.model_dump()
    if known and known.place == values["place"]:
        return False
    row = insert(session, Channel).values(audience=audience, **values)
    session.exec(row.on_conflict_do_update(index_elements=["audience"], set_=values))
    return True


def channels(session: Session, audiences: Collection[str]) -> list[Place]:
    rows = session.exec(select(Channel.place).where(col(Channel.audience).in_(audiences)))
    return [Place.model_validate(place) for place in rows]


def all_channels(session: Session) -> list[Place]:
    return [Place.model_validate(place) for place in session.exec(select(Channel.place))]


def spaces(session: Session, platform: str) -> list[str]:
    rows = select(Channel.space).where(Channel.platform == platform, Channel.space != "")
    return list(session.exec(rows.distinct()))


def name_of(session: Session, identity: str) -> str:
    known = session.get(Identity, identity)
    return known.name if known and known.name else identity
