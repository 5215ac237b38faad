"""Committing a message as a turn or a command."""

import re
from collections.abc import Collection
from secrets import token_hex

from sqlmodel import Session

from core.access.directory import note_place_of_message
from core.chat.deps import ChatDeps
from core.chat.intake import attention, limits
from core.settings.redaction import without_passwords
from core.store import derivations, seen_messages, turns, work
from core.text.catch_up import is_digest, names_a_channel
from core.types.audience import audience_of
from core.types.messages import Message, conversation_of
from core.types.turn import TurnOptions, TurnRequest

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def new_turn_id() -> str:
    return token_hex(6)


def cleaned(deps: ChatDeps, message: Message) -> Message:
    """The message without keys, or characters that a database refuses."""
    limits.check_length(message)
    text = deps.redact(_UNSTORABLE.sub("\ufffd", message.text))
    return message.model_copy(update={"text": text.strip()})


def as_heard(deps: ChatDeps, message: Message) -> Message:
    """`cleaned`, and without passwords: a turn's question is kept in its trace."""
    message = cleaned(deps, message)
    return message.model_copy(update={"text": without_passwords(message.text)})


async def queue_turn(
    deps: ChatDeps,
    message: Message,
    options: TurnOptions | None = None,
    *,
    turn_id: str | None = None,
    linked: Collection[str] = (),
) -> str | None:
    """The turn's id, or None for a duplicate. Raises `TooLong` or `TooMany`."""
    request = TurnRequest(
        turn_id=turn_id or new_turn_id(),
        message=as_heard(deps, message),
        options=options or TurnOptions(mode="summarize" if _is_digest(message) else "chat"),
    )
    if deps.db.is_sqlite:  # on PostgreSQL, another process may answer it
        deps.index.expect(request.message.sender.identity, request.message.text)
    added = await deps.db.call(_add, deps, request, [message.sender.identity, *linked])
    deps.work.wake()
    return request.turn_id if added else None


async def queue_command(
    deps: ChatDeps, message: Message, payload: dict[str, str], key: str | None = None
) -> None:
    """Raises `TooLong`, or `TooMany` unless it has a `key` of its own that keeps it rare."""
    stored = {**payload, "message": cleaned(deps, message).model_dump(mode="json")}
    now, owner = deps.clock.now(), message.sender.identity

    def add(session: Session) -> None:
        if key is None:
            limits.check_backlog(session, "command", message)
        work.add(session, "command", stored, now, key=key or message.ref, owner=owner)
        seen_messages.note(session, message)

    await deps.db.call(add)
    deps.work.wake()


def _is_digest(message: Message) -> bool:
    has_chat = message.place.kind != "dm" or names_a_channel(message.text)
    return message.scheduled and has_chat and is_digest(message.text)


def _add(session: Session, deps: ChatDeps, request: TurnRequest, owners: list[str]) -> bool:
    message, now = request.message, deps.clock.now()
    sender, place, conversation = message.sender, message.read_in, conversation_of(message)
    try:
        limits.check_pace(session, deps, message, owners)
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
        worker=deps.work.pinned_to,
    )
    if work_id is None:
        return False
    if not derivations.link(session, f"turn:{request.turn_id}", [message.ref]):
        session.rollback()  # a late copy of a message that was deleted
        return False
    if not message.scheduled:
        seen_messages.note(session, message)
        note_place_of_message(session, place)
        attention.note_answering(session, deps.settings, message)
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
