"""The latest changes of sites and indexes, and which of them still stand."""

from dataclasses import dataclass
from datetime import datetime

from sqlmodel import Session, col, select

from core.admin.insight.sources import IndexChoice, index_choices
from core.admin.insight.viewer import Viewer
from core.knowledge.sites.addresses import is_url
from core.store import documents, people
from core.store.audit import AuditEvent
from core.store.documents import Origin
from core.store.stored_settings import KEPT_CHANGES

_WORDING = {
    "site_added": "{}: added",
    "site_removed": "{}: removed",
    "history_on": "{}: index turned on",
    "history_off": "{}: index turned off",
}


@dataclass(frozen=True)
class RemovedSite:
    url: str
    collection: str


Undoable = Origin | RemovedSite | IndexChoice


@dataclass(frozen=True)
class SourceChange:
    id: int
    at: datetime
    by: str
    line: str
    to_undo: Undoable | None  # None if it has changed since


def latest(session: Session, viewer: Viewer) -> list[SourceChange]:
    rows = select(AuditEvent).where(col(AuditEvent.action).in_(_WORDING))
    events = session.exec(rows.order_by(col(AuditEvent.id).desc()).limit(KEPT_CHANGES)).all()
    newest = {event.subject: event for event in reversed(events)}
    origins = {one.location: one for one in documents.origins(session)}
    choices = {one.key: one for one in index_choices(session, viewer)}

    def shown(event: AuditEvent) -> SourceChange:
        choice = choices.get(event.subject)  # a private channel has none until a reveal
        line = _WORDING[event.action].format(choice.label if choice else event.subject)
        standing = _standing(event, origins.get(event.subject), choice)
        to_undo = standing if newest[event.subject] is event else None
        return SourceChange(event.id, event.at, people.name_of(session, event.actor), line, to_undo)

    return list(map(shown, events))


def _standing(
    event: AuditEvent, origin: Origin | None, choice: IndexChoice | None
) -> Undoable | None:
    if event.action == "site_added":
        return origin
    if event.action == "site_removed":  # a folder is added from the command line only
        is_gone = origin is None and is_url(event.subject)
        return RemovedSite(event.subject, event.detail) if is_gone else None
    return choice if choice and choice.is_on == (event.action == "history_on") else None
