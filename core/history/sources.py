"""Which indexed channels and team notes one search may use.

A sieve that needs no call gives the candidates. The platform is then asked only about those in
which the search found something, so a question costs a few calls however many channels there are.
"""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Executable
from sqlmodel import Session, select

from core.history.rights import Rights, is_reading_off
from core.store import chat_index, people
from core.store.chat_index import TEAM_NOTES, IndexedChannel
from core.store.documents import Document
from core.store.engine import Prepared
from core.types.audience import channel_audience
from core.types.messages import Place

Reach = Literal["everything", "notes", "export"]


@dataclass(frozen=True)
class Source:
    audience: str
    place: Place | None  # None for the notes that are for everyone
    is_indexed: bool = False
    exported_open: bool = False


@dataclass(frozen=True)
class Granted:
    place: Place | None  # as it is now
    reach: Reach


def candidates(session: Session, rights: Rights) -> dict[str, Source]:
    """By audience."""
    if not _any_exist(session).scalar():
        return {}
    indexed = {one.audience: one for one in chat_index.channels(session, "followed", "imported")}
    noted = set(session.exec(select(Document.audience).where(Document.kind == "note").distinct()))
    if rights.caller.in_help_desk:  # any member can write a note
        noted = set()
    if not (indexed or noted):
        return {}
    names = [name.replace("chat:", "channel:", 1) for name in indexed.keys() | noted]
    places = {name: Place.model_validate(one.place) for name, one in indexed.items()}
    places |= {chat_index.audience_of(one): one for one in people.channels(session, names)}
    found = {}
    for audience, place in places.items():
        exported_open = audience in indexed and indexed[audience].exported_open
        is_candidate = _could_read(rights, place) or (exported_open and rights.takes_the_teams)
        if is_candidate and rights.is_among_sources(place):
            found[audience] = Source(audience, place, audience in indexed, exported_open)
    if TEAM_NOTES in noted and rights.takes_the_teams:
        found[TEAM_NOTES] = Source(TEAM_NOTES, None)
    return found


@Prepared
def _any_exist(_: Session) -> Executable:
    notes = select(Document.id).where(Document.kind == "note")
    return select(select(IndexedChannel.audience).exists() | notes.exists())


async def confirm(rights: Rights, source: Source) -> Granted | None:
    if source.place is None:
        return Granted(None, "notes")
    deps = rights.deps
    is_off = await deps.db.call(is_reading_off, deps.settings, source.place)
    if now := await rights.readable(source.place):
        return Granted(now, "everything" if source.is_indexed and not is_off else "notes")
    if source.exported_open and not is_off and await rights.may_read_export_of(source.place):
        return Granted(source.place, "export")
    return None


def refs_of(granted: Granted) -> list[str]:
    """So that a turn's trace is hidden when the channel closes, and erased with it."""
    return [channel_audience(granted.place)] if granted.place else []


def _could_read(rights: Rights, place: Place) -> bool:
    is_closed_here = rights.caller.place.kind != "dm" and place.visibility != "open"
    return rights.could_read(place) and (rights.is_here(place) or not is_closed_here)
