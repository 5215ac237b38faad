"""An admin's correction: it replaces a posted reply, and is a source for later answers."""

import logging
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any

from sqlmodel import Session, select
from sqlmodel.sql.expression import SelectOfScalar

from core.base.errors import CorvidError
from core.delivery.sending import KEEP_TRYING_FOR, Amended
from core.files import Passage
from core.knowledge.citations import CORRECTION
from core.knowledge.deps import KnowledgeDeps
from core.knowledge.intake import take_in
from core.plugin.feature import Call
from core.store import audit, derivations, documents, posts, turns
from core.store.audit import AuditEvent
from core.store.database import DatabaseUnavailable
from core.store.documents import Chunk, Document
from core.store.turns import TurnRecord
from core.text.decoding import tidy_text
from core.text.escaping import as_literal
from core.types.audience import TEAM
from core.types.events import Evidence
from core.types.messages import conversation_of
from core.types.outlet import Reply
from core.work.job import Job, Later

log = logging.getLogger(__name__)

_RETRY_AFTER = timedelta(seconds=30)
_WILL_CITE = "I'll cite your correction from now on where it applies."
_MAX_CHARACTERS = 4_000
_MAX_QUESTION_CHARACTERS = 500
_USAGE = (
    "Use `correct REFERENCE the right answer`, where REFERENCE is the answer's reference or a link "
    "to it. In a thread, `correct the right answer` replaces my latest."
)
_EVER = datetime.min.replace(tzinfo=UTC)
_REFERENCE = re.compile(r"\W*([0-9a-f]{10,}|https?://\S+/(archives|channels)/\S+)\W*")
_MESSAGE_LINK = re.compile(r"/archives/\w+/p(\d{10})(\d{6})|/channels/[\w@]+/\d+/(\d+)")


async def correct(
    deps: KnowledgeDeps, turn_id: str, text: str, admin: str, for_team: bool | None = None
) -> TurnRecord:
    """Store the correction, in place of any earlier one.

    It serves those who could read the turn, or the whole team. None keeps whom it served.
    """
    turn = await _ended_turn(deps, turn_id)
    earlier = await deps.db.call(stored_for, turn_id)
    if for_team is None:
        for_team = earlier is not None and earlier.audience == TEAM
    await _store(deps, turn, checked(text), admin, TEAM if for_team else turn.audience)
    return turn


def stored_for(session: Session, turn_id: str) -> Document | None:
    return session.exec(_of_turn(turn_id)).first()


def as_evidence(session: Session, turn_id: str) -> list[Evidence]:
    """A turn's correction, as a search would bring it."""
    if (stored := stored_for(session, turn_id)) is None:
        return []
    return [
        Evidence(kind="document", text=chunk.text, source=stored.source, title=chunk.heading or "")
        for chunk in documents.chunks_of(session, stored.id)
    ]


def checked(text: str) -> str:
    """A correction's text as it will be stored."""
    text = tidy_text(text).strip()
    if not 0 < len(text) <= _MAX_CHARACTERS:
        raise CorvidError(f"A correction needs from 1 to {_MAX_CHARACTERS:,} characters of text.")
    return text


async def correct_command(deps: KnowledgeDeps, call: Call) -> Reply:
    reference, *rest = call.argument.split(maxsplit=1) or [""]
    turn_id, text = await deps.db.call(_turn_named, reference), "".join(rest)
    if turn_id is None and not _REFERENCE.fullmatch(reference):
        turn_id, text = await deps.db.call(_turn_at_hand, call), call.argument
    if turn_id is None or not text:
        raise CorvidError(f"I can't find that answer. {_USAGE}" if rest else _USAGE)
    turn = await correct(deps, turn_id, text, call.caller.identity)
    amended = await _amend(deps, turn, text)
    if amended.edited:
        return Reply(f"I edited the answer, and {_WILL_CITE}")
    return Reply(f"I couldn't edit the answer, but {_WILL_CITE}\n\n{as_literal(amended.outcome)}")


async def correct_job(deps: KnowledgeDeps, job: Job) -> dict[str, Any]:
    """For the dashboard, which has no outlets. It waits out a platform's outage."""
    turn_id, text, now = job.payload["turn_id"], job.payload["text"], deps.clock.now()
    if not job.state:
        await correct(deps, turn_id, text, job.payload["admin"], job.payload.get("for_team"))
        await job.save({"stored": True})
    turn = await _ended_turn(deps, turn_id)
    try:
        return (await _amend(deps, turn, text))._asdict()
    except DatabaseUnavailable:
        raise
    except Exception as error:
        log.warning("A corrected reply was not edited (%s).", type(error).__name__)
        if now - job.created_at < KEEP_TRYING_FOR:
            raise Later(now + _RETRY_AFTER) from error
    outcome = f"The reply is unchanged: {turn.platform.title()} kept failing for a day."
    return Amended(False, outcome)._asdict()


def erase_questions(session: Session, ids: Sequence[str]) -> None:
    """The question is the asker's to have forgotten. The admin's answer stays."""
    for document_id in map(int, ids):
        if document := session.get(Document, document_id):
            bare = [Chunk(text=chunk.text) for chunk in documents.chunks_of(session, document_id)]
            documents.write(session, document, bare)


async def _ended_turn(deps: KnowledgeDeps, turn_id: str) -> TurnRecord:
    turn = await deps.db.call(turns.get, turn_id)
    if turn is None:
        raise CorvidError("No answer has that reference. It may be older than traces are kept.")
    if turn.status == "running":
        raise CorvidError("That answer is still being written. Try again in a moment.")
    return turn


async def _amend(deps: KnowledgeDeps, turn: TurnRecord, text: str) -> Amended:
    return await deps.delivery.amend(turn, Reply(checked(text), note="Corrected by an admin"))


def _of_turn(turn_id: str) -> SelectOfScalar[Document]:
    return select(Document).where(Document.location == documents.CORRECTION_OF + turn_id)


async def _store(
    deps: KnowledgeDeps, turn: TurnRecord, text: str, admin: str, audience: str
) -> None:
    now = deps.clock.now()
    document = Document(
        audience=audience,
        location=documents.CORRECTION_OF + turn.id,
        source=f"{CORRECTION}{now:%Y-%m-%d}",
        title="Correction",
        is_correction=True,
        added_by=admin,
        digest=sha256(text.encode()).hexdigest(),
        updated_at=now,
    )
    question = " ".join(turn.question.split())[:_MAX_QUESTION_CHARACTERS]
    await take_in(deps, document, lambda: [Passage(text, heading=question or None)])
    event = AuditEvent(at=now, action="corrected", actor=admin, subject=turn.ref)
    await deps.db.call(_record, document, turn, event, text)


def _record(
    session: Session, document: Document, turn: TurnRecord, event: AuditEvent, text: str
) -> None:
    audit.record(session, event)
    if not derivations.erased_among(session, [turn.ref]):
        # The conversation goes on from the right answer. The trace keeps the wrong one.
        turns.change(session, turn.id, {"answer": text, "corrected": True})
    for_others = session.exec(_of_turn(turn.id).where(Document.audience != document.audience))
    documents.erase(session, [str(one.id) for one in for_others.all()])
    stored = documents.find(session, document.audience, document.location)
    # Not tied to the turn, which is erased with the very document that misled it.
    if stored and not derivations.link(session, f"question:{stored.id}", [turn.message_ref]):
        erase_questions(session, [str(stored.id)])


def _turn_at_hand(session: Session, call: Call) -> str | None:
    """The answer replied to, or else the latest one in this thread."""
    message = call.message
    if (answer := message.replied_to) and answer.is_own and answer.text:
        return _turn_named(session, answer.id)
    if message.place.kind != "thread":
        return None
    address = message.address.model_copy(update={"private": False})
    in_thread = message.model_copy(update={"address": address})
    latest = turns.recent(session, conversation_of(in_thread), _EVER, 1)
    return latest[0].id if latest else None


def _turn_named(session: Session, reference: str) -> str | None:
    """By a trace's id, or by the id of a posted message or a link to it."""
    reference = reference.strip("`<>:")
    if link := _MESSAGE_LINK.search(reference):
        reference = link[3] or f"{link[1]}.{link[2]}"
    turn = turns.get(session, posts.reply_key_of(session, reference) or reference.lower())
    return turn.id if turn else None
