"""People's memories. One is readable if it was learned in a channel that is open now."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, true
from sqlmodel import Session, col, func, select

from core.admin.insight.sql import Page, contains, paged, search_words
from core.admin.insight.viewer import Hidden, Viewer, is_open, memories_of
from core.base.errors import CorvidError
from core.memory import managing
from core.store.memories import Beacon, Kind, Memory
from core.store.people import Identity

if TYPE_CHECKING:
    from core.memory.erasure_plan import Item

_NOUNS = {"attachment": "line of a file", "message": "indexed message", "document": "team note"}


@dataclass(frozen=True)
class Person:
    id: str
    label: str
    identities: list[str]
    memories: int


@dataclass(frozen=True)
class ShownMemory:
    id: int
    kind: Kind
    at: datetime
    text: str | None  # None while it is private
    where: str
    marks: list[str]
    uses: int


@dataclass(frozen=True)
class ShownBeacon:
    kind: str
    name: str | None  # None while it is private
    cards: int


def people(session: Session) -> list[Person]:
    """Those who have memories, with linked accounts as one."""
    counts = dict(session.exec(select(Memory.owner, func.count()).group_by(Memory.owner)).all())
    accounts = defaultdict(list)
    for person, identity, name in session.exec(select(Identity.person, Identity.id, Identity.name)):
        accounts[person].append((identity, name))
    found = []
    for person, known in accounts.items():
        identities = sorted(identity for identity, _ in known)
        if total := sum(counts.get(identity, 0) for identity in identities):
            label = f"{max(name for _, name in known)} ({', '.join(identities)})".strip()
            found.append(Person(person, label, identities, total))
    return sorted(found, key=lambda person: person.label.casefold())


def count_hidden(session: Session, viewer: Viewer, person: Person) -> int:
    hidden = ~_readable(viewer, person.id, Memory.audience)
    own = col(Memory.owner).in_(person.identities)
    return session.exec(select(func.count()).where(own, hidden)).one()


def memories(
    session: Session,
    viewer: Viewer,
    person: Person,
    kind: Kind | None,
    text: str = "",
    page: int = 1,
) -> Page[ShownMemory]:
    readable = _readable(viewer, person.id, Memory.audience)
    rows = select(Memory, readable).where(col(Memory.owner).in_(person.identities))
    rows = rows.where(Memory.kind == kind) if kind else rows
    if words := search_words(text):
        rows = rows.where(readable, *(contains(session, col(Memory.text), one) for one in words))
    newest_first = rows.order_by(col(Memory.at).desc(), col(Memory.id).desc())
    return paged(session, newest_first, page, _shown)


def beacons(session: Session, viewer: Viewer, person: Person, text: str = "") -> list[ShownBeacon]:
    readable = _readable(viewer, person.id, Beacon.audience)
    rows = select(Beacon, readable).where(col(Beacon.owner).in_(person.identities))
    if words := search_words(text):
        rows = rows.where(readable, *(contains(session, col(Beacon.name), one) for one in words))
    cards = select(Memory.beacon_id, Memory.anchor_ids).where(
        col(Memory.owner).in_(person.identities), Memory.kind == "card"
    )
    around = [beacon for topic, others in session.exec(cards) for beacon in (topic, *others)]
    return [
        ShownBeacon(beacon.kind, beacon.name if shows else None, around.count(beacon.id))
        for beacon, shows in session.exec(rows.order_by(col(Beacon.id)))
    ]


async def correct(viewer: Viewer, memory_id: int, text: str) -> None:
    owner = await viewer.db.call(_owner_if_readable, viewer, memory_id)
    scope = await managing.scope_of(viewer.deps, owner)
    await managing.correct(viewer.deps, scope, memory_id, text, viewer.actor)


async def restore(viewer: Viewer, memory_id: int) -> None:
    owner = await viewer.db.call(_owner_if_readable, viewer, memory_id)
    scope = await managing.scope_of(viewer.deps, owner)
    await managing.restore(viewer.deps, scope, [memory_id], viewer.actor)


async def tied_to(viewer: Viewer, memory_id: int) -> tuple[list[str], list[str]]:
    """What must go with a memory, and what only mentions it. Private text is left out."""
    from core.memory.forgetting import find_one

    owner = await viewer.db.call(_owner_if_readable, viewer, memory_id)
    found = await find_one(viewer.deps, await managing.scope_of(viewer.deps, owner), memory_id)

    def lines(session: Session, items: "Iterable[Item]") -> list[str]:
        others = (i for i in items if not i.is_copy and i.ref != f"memory:{memory_id}")
        return [_text_if_readable(session, viewer, item) for item in others]

    going = await viewer.db.call(lines, [*found.named, *found.learned])
    return going, await viewer.db.call(lines, found.related)


async def forget(viewer: Viewer, memory_id: int, with_mentions: bool = False) -> None:
    from core.memory.forgetting import forget_one

    owner = await viewer.db.call(_owner_if_readable, viewer, memory_id)
    scope = await managing.scope_of(viewer.deps, owner)
    await forget_one(viewer.deps, scope, memory_id, viewer.actor, with_mentions)


def _text_if_readable(session: Session, viewer: Viewer, item: "Item") -> str:
    kind, _, number = item.ref.partition(":")
    with suppress(CorvidError):
        if kind == "memory" and _owner_if_readable(session, viewer, int(number)):
            return item.text
    return f"A private {_NOUNS.get(kind, kind)}"


def _readable(viewer: Viewer, person: str, audience: Any) -> ColumnElement[bool]:
    return true() if memories_of(person) in viewer.revealed else is_open(audience)


def _owner_if_readable(session: Session, viewer: Viewer, memory_id: int) -> str:
    memory = session.get(Memory, memory_id)
    if memory is None or (identity := session.get(Identity, memory.owner)) is None:
        raise CorvidError("That memory is gone already.")
    readable = _readable(viewer, identity.person, Memory.audience)
    if not session.exec(select(Memory.id).where(Memory.id == memory_id, readable)).first():
        raise Hidden
    return memory.owner


def _shown(memory: Memory, readable: bool) -> ShownMemory:
    states = {
        "pinned": memory.pinned,
        "shared": memory.shared,
        "superseded": memory.superseded_at,
        "pruned": memory.pruned_at,
    }
    return ShownMemory(
        id=memory.id,
        kind=memory.kind,
        at=memory.at,
        text=memory.text if readable else None,
        where=managing.where_learned(memory) if readable else "",
        marks=[name for name, is_so in states.items() if is_so],
        uses=memory.use_count,
    )
