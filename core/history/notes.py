"""Team notes: what someone asks Corvid to remember for everyone who can read a place."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from zlib import crc32

from sqlmodel import Session, col, select

from core.access.directory import note_place_of_message
from core.base.errors import CorvidError
from core.history import sources
from core.history.deps import HistoryDeps
from core.history.places import whole_channel
from core.history.rights import Rights
from core.history.transcript import channel_name
from core.search.encoders import EmbeddingError
from core.search.reindex import embed_rows
from core.settings.redaction import without_passwords
from core.store import audit, chat_index, derivations, documents
from core.store.audit import AuditEvent
from core.store.chat_index import TEAM_NOTES
from core.store.documents import Chunk, Document
from core.store.indexing import DOCUMENTS
from core.text.escaping import MASK, as_literal
from core.types.messages import Place

MAX_CHARACTERS = 1000
_MAX_PER_MEMBER = 100
_REQUEST = re.compile(
    r"(?is)(?:(?:please|can you|could you),? )*(?:remember|note|keep in mind|make a note)"
    r"(?: this| that)?,? for (?:every(?:one|body)|all of us|us all"
    r"|(?:us|all|the (?:whole |entire )?team)(?= that\b| ?[:,–—-]))"
    r"(?: here| in this channel)?(?:,? please)?"
    r"(?:\s*[:,–—]\s*|\s+)(?:- )?(?:that\s+)?(?P<text>.+)"
)
_TO_KEEP = re.compile(r"(?i)\b(?:remember|note|keep in mind|save)\b")
_FOR_ALL = re.compile(r"(?i)\b(?:every(?:one|body)|team|all|us|channel|colleagues)\b")


@dataclass(frozen=True)
class Note:
    number: int
    audience: str
    text: str
    author: str
    added_by: str
    at: datetime


class VisibleNote(NamedTuple):
    note: Note
    channel: Place | None

    @property
    def ref(self) -> str:
        return f"document:{self.note.number}"


def asked_for(text: str) -> str:
    """The note, if the text is "remember for everyone that …"."""
    found = _REQUEST.fullmatch(text.strip())
    return found["text"].strip() if found else ""


def may_be_asked_for(text: str) -> bool:
    """A hint, in any wording. The model decides."""
    return bool(_TO_KEEP.search(text) and _FOR_ALL.search(text))


async def add(rights: Rights, text: str) -> str:
    """Returns what to tell them, which says exactly who the note is for."""
    deps, caller, place = rights.deps, rights.caller, rights.message.place
    text = _checked(deps, text)
    if place.kind == "dm" and not caller.is_admin:
        raise CorvidError(
            "I have kept nothing: from a DM, only an admin can make a note for everyone. "
            "Say it in a channel, and I'll keep it for those who can read there."
        )
    if place.kind != "dm" and (caller.sender.standing != "member" or not place.name):
        raise CorvidError("I have kept nothing: notes come from members, in channels that I am in.")
    number = await deps.db.call(_store_new, rights, text)
    await _embed(deps, number)
    return f"Team note {number} is kept for {_readers(place)}: {as_literal(text)}"


async def correct(rights: Rights, number: int, text: str) -> str:
    text, note = _checked(rights.deps, text), await _own(rights, number)
    await rights.deps.db.call(_rewrite, rights, note, text)
    await rights.deps.erasure.scrub()
    await _embed(rights.deps, number)
    return f"Team note {number} now says: {as_literal(text)}"


async def remove(rights: Rights, number: int) -> str:
    await _own(rights, number)
    await discard(rights.deps, number, rights.caller.identity)
    return f"Team note {number} is removed."


async def discard(deps: HistoryDeps, number: int, actor: str) -> None:
    """With no check of rights."""
    await deps.db.call(_record, deps, "note_removed", actor, number)
    await deps.erasure.erase([f"document:{number}"])


async def visible(rights: Rights) -> list[VisibleNote]:
    """Those that may enter this reply, the latest first."""
    among = await rights.deps.db.call(sources.candidates, rights)
    found = [one for one in await rights.deps.db.call(listing) if one.audience in among]
    grants = {a: await sources.confirm(rights, among[a]) for a in {one.audience for one in found}}
    return [
        VisibleNote(note, granted.place)
        for note in found
        if (granted := grants[note.audience]) and granted.reach != "export"
    ]


def listing(session: Session) -> list[Note]:
    rows = select(Document, Chunk).join(Chunk).where(Document.kind == "note")
    return [
        Note(one.id, one.audience, chunk.text, chunk.author, one.added_by, one.updated_at)
        for one, chunk in session.exec(rows.order_by(col(Document.id).desc()))
    ]


def _checked(deps: HistoryDeps, text: str) -> str:
    text = text.strip()
    if not 0 < len(text) <= MAX_CHARACTERS:
        raise CorvidError(f"A note needs from 1 to {MAX_CHARACTERS:,} characters of text.")
    if MASK in without_passwords(deps.redact(text)):
        raise CorvidError("I have kept nothing: that holds a password or a key.")
    return text


async def _own(rights: Rights, number: int) -> Note:
    """An admin can remove or replace a note without being shown it."""
    caller, notes = rights.caller, await rights.deps.db.call(listing)
    note = next((one for one in notes if one.number == number), None)
    if note is None or not (caller.is_admin or note.added_by in caller.scope.owners):
        raise CorvidError(f"You have no note {number}. Only its author or an admin can change one.")
    return note


def _store_new(session: Session, rights: Rights, text: str) -> int:
    caller, message = rights.caller, rights.message
    own = chat_index.notes_by(session, caller.scope.owners)
    if len(own) >= _MAX_PER_MEMBER and not caller.is_admin:
        raise CorvidError(f"The limit is {_MAX_PER_MEMBER} notes a person. Remove one first.")
    note_place_of_message(session, message.place)
    audience = TEAM_NOTES if message.place.kind == "dm" else chat_index.audience_of(message.place)
    key = f"note:{message.ref}:{crc32(text.encode())}"  # the same when repeated after a crash
    number = _write(session, rights, audience, key, text)
    _link(session, rights, number)
    _record(session, rights.deps, "note_added", caller.identity, number)
    return number


def _rewrite(session: Session, rights: Rights, note: Note, text: str) -> None:
    if old := session.get(Document, note.number):
        # Whoever corrects it answers for the new words, and deleting the first message leaves them.
        _write(session, rights, old.audience, old.location, text)
        derivations.unlink(session, [f"note:{note.number}"])
        _link(session, rights, note.number)
        _record(session, rights.deps, "note_corrected", rights.caller.identity, note.number)


def _link(session: Session, rights: Rights, number: int) -> None:
    """Through a ref of its own kind, which outlives an edit of the message as a reminder does."""
    if not derivations.link(session, f"note:{number}", [rights.message.ref]):
        raise CorvidError("The message that asked for this note has been erased.")
    derivations.link(session, f"document:{number}", [f"note:{number}"])


def _write(session: Session, rights: Rights, audience: str, key: str, text: str) -> int:
    now, name = rights.deps.clock.now(), rights.caller.sender.name or rights.caller.sender.user_id
    document = Document(
        kind="note",
        audience=audience,
        location=key,
        source="Team note",
        title="",
        added_by=rights.caller.identity,
        updated_at=now,
    )
    return documents.write(
        session, document, [Chunk(text=text, author=name, at=now, last_at=now)]
    ).id


async def _embed(deps: HistoryDeps, number: int) -> None:
    """At once, so that the next question finds it by meaning. Its keywords serve meanwhile."""
    chunks = await deps.db.call(documents.chunks_of, number)
    with suppress(EmbeddingError):
        await embed_rows(deps, DOCUMENTS, [chunk.id for chunk in chunks])


def _record(session: Session, deps: HistoryDeps, action: str, actor: str, number: int) -> None:
    event = AuditEvent(at=deps.clock.now(), action=action, actor=actor, subject=f"note:{number}")
    audit.record(session, event)


def _readers(place: Place) -> str:
    if place.kind == "dm":
        return "the whole team"
    name = as_literal(channel_name(whole_channel(place)))
    return f"everyone who can read {name}"
