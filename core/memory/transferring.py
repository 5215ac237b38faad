"""Handing over what someone set up, to a colleague or to their own new account."""

from sqlmodel import Session, col, delete, select, update

from core.base.errors import CorvidError
from core.memory.changes import Trail
from core.memory.deps import MemoryDeps
from core.memory.managing import known_identities
from core.store import documents, erasure, memories, reminders, revisions, work
from core.store.derivations import Derivation
from core.store.documents import Chunk, Document
from core.store.memories import Beacon
from core.store.people import Identity
from core.store.reminders import Reminder
from core.types.audience import dm_audience
from core.types.messages import Address, Place, Sender


async def transfer(
    deps: MemoryDeps, old: str, new: str, same_person: bool, actor: str
) -> dict[str, int]:
    """Channel schedules and team documents. What is private moves only to the `same_person`."""
    trail = Trail(actor, deps.clock.now())

    def write(session: Session) -> dict[str, int]:
        heir = _heir(session, old, new)
        moved = {
            "reminders": _move_reminders(session, old, heir, same_person, trail),
            "documents": _move_documents(session, old, new, same_person),
            "memories": _move_memories(session, old, new) if same_person else 0,
        }
        trail.note_about(session, "transferred", old, f"to {new}")
        return moved

    return await deps.db.call(write)


def _heir(session: Session, old: str, new: str) -> Identity:
    known_identities(session, old)
    heir = next(one for one in known_identities(session, new) if one.id == new)
    if old == new or old.partition(":")[0] != heir.platform:
        raise CorvidError("Name two different accounts on the same platform.")
    if heir.left_at:
        raise CorvidError(f"{new} has left.")
    return heir


def _move_reminders(
    session: Session, old: str, heir: Identity, same_person: bool, trail: Trail
) -> int:
    owned = reminders.of_owners(session, [old])
    moving = [one for one in owned if same_person or one.audience != dm_audience(old)]
    for reminder in moving:
        _reassign(reminder, heir)
        _detach(session, reminder.ref)
        if row := work.by_key(session, reminder.occurrence):  # it may be waiting out a pause
            due = max(reminder.due_at, trail.now)
            work.change(session, row.id, {"owner": heir.id, "due_at": due})
    return len(moving)


def _reassign(reminder: Reminder, heir: Identity) -> None:
    place = Address.model_validate(reminder.address).place
    if reminder.audience == dm_audience(reminder.owner):
        place = Place(platform=place.platform, space=heir.space)
        reminder.audience = dm_audience(heir.id)
    sender = Sender(platform=place.platform, user_id=heir.user_id, name=heir.name, space=heir.space)
    address = Address(place=place, user_id=heir.user_id, private=place.kind == "dm")
    reminder.owner = heir.id
    reminder.sender, reminder.address = sender.model_dump(), address.model_dump()


def _move_documents(session: Session, old: str, new: str, same_person: bool) -> int:
    added = session.exec(select(Document).where(Document.added_by == old)).all()
    moving = [one for one in added if same_person or one.audience != dm_audience(old)]
    for document in moving:
        if document.audience == dm_audience(old):
            _move_private_document(session, document, dm_audience(new))
        document.added_by = new
        _detach(session, document.ref)
    return len(moving)


def _move_private_document(session: Session, document: Document, audience: str) -> None:
    if documents.find(session, audience, document.location):
        raise CorvidError(f"Both accounts have a document {document.source}. Remove one first.")
    revisions.bump(session, documents.revision_key(document.audience))
    revision = revisions.bump(session, documents.revision_key(audience))
    chunks = update(Chunk).where(col(Chunk.document_id) == document.id)
    session.exec(chunks.values(audience=audience, revision=revision))
    document.audience = audience


def _move_memories(session: Session, old: str, new: str) -> int:
    rows = memories.of_owners(session, [old])
    taken = {memory.external_id for memory in memories.of_owners(session, [new])}
    revisions.bump(session, memories.revision_key(old))
    for memory in rows:
        # Erasing the old account follows its messages, and must not reach these.
        if memory.kind in ("message", "episode"):
            _detach(session, memory.ref)
        memory.owner = new
        memory.external_id = None if memory.external_id in taken else memory.external_id
        if memory.audience == dm_audience(old):
            memory.audience = dm_audience(new)
    memories.save(session, rows)
    beacons = session.exec(select(Beacon).where(Beacon.owner == old)).all()
    erasure.erase(session, [one.ref for one in beacons], {"beacon": memories.erase_beacons})
    return len(rows)


def _detach(session: Session, ref: str) -> None:
    """Let it outlive the erasure of the account that made it."""
    session.exec(delete(Derivation).where(col(Derivation.child) == ref))
