"""Committing a message as a turn or a command."""

import re
from collections.abc import Collection
from secrets import token_hex
from typing import TYPE_CHECKING

from sqlmodel import Session

from core.access.directory import note_place_of_message
from core.agent.conversation import conversation_of
from core.agent.state import TurnOptions, TurnRequest
from core.audience import audience_of
from core.intake import attention, limits
from core.messages import Message
from core.redaction import without_passwords
from core.store import derivations, turns, work

if TYPE_CHECKING:
    from core.services import Services

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def new_turn_id() -> str:
    return token_hex(6)


def cleaned(services: "Services", message: Message) -> Message:
    """The message without keys, or characters that a database refuses."""
    limits.check_length(message)
    text = services.redact(_UNSTORABLE.sub("\ufffd", message.text))
    return message.model_copy(update={"text": text.strip()})


def as_heard(services: "Services", message: Message) -> Message:
    """`cleaned`, and without passwords: a turn's question is kept in its trace."""
    message = cleaned(services, message)
    return message.model_copy(update={"text": without_passwords(message.text)})


async def queue_turn(
    services: "Services",
    message: Message,
    options: TurnOptions | None = None,
    *,
    turn_id: str | None = None,
    linked: Collection[str] = (),
) -> str | None:
    """The turn's id, or None for a duplicate. Raises `TooLong` or `TooMany`."""
    request = TurnRequest(
        turn_id=turn_id or new_turn_id(),
        message=as_heard(services, message),
        options=options or TurnOptions(),
    )
    if services.db.is_sqlite:  # on PostgreSQL, another process may answer it
        services.index.expect(request.message.sender.identity, request.message.text)
    added = await services.db.call(_add, services, request, [message.sender.identity, *linked])
    services.work.wake()
    return request.turn_id if added else None


async def queue_command(
    services: "Services", message: Message, payload: dict[str, str], key: str | None = None
) -> None:
    """Raises `TooLong`, or `TooMany` unless it has a `key` of its own that keeps it rare."""
    stored = {**payload, "message": cleaned(services, message).model_dump(mode="json")}
    now, owner = services.clock.now(), message.sender.identity

    def add(session: Session) -> None:
        if key is None:
            limits.check_backlog(session, "command", message)
        work.add(session, "command", stored, now, key=key or message.ref, owner=owner)

    await services.db.call(add)
    services.work.wake()


def _add(session: Session, services: "Services", request: TurnRequest, owners: list[str]) -> bool:
    message, now = request.message, services.clock.now()
    sender, place, conversation = message.sender, message.read_in, conversation_of(message)
    try:
        limits.check_pace(session, services, message, owners)
    except limits.TooMany:
        if work.by_key(session, message.ref):
            return False
        raise
    work_id = work.add(
        session,
        "turn",
        request.model_dump(mode="json"),
        now,
        key=message.ref,
        order=conversation,
        owner=sender.identity,
        worker=services.work.pinned_to,
    )
    if work_id is None:
        return False
    if not derivations.link(session, f"turn:{request.turn_id}", [message.ref]):
        session.rollback()  # a late copy of a message that was deleted
        return False
    if not message.scheduled:
        note_place_of_message(session, place)
        attention.note_answering(session, services.settings, message)
    record = {
        "id": request.turn_id,
        "created_at": now,
        "work_id": work_id,
        "message_ref": message.ref,
        "platform": sender.platform,
        "identity": sender.identity,
        "name": sender.name,
        "conversation": conversation,
        "audience": audience_of(sender, place),
        "private": place.kind == "dm" or place.visibility != "open",
        "place_name": place.name,
        "address": message.address.model_dump(exclude={"extra"}),
        "question": message.text,
    }
    turns.add(session, record)
    return True
