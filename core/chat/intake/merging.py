"""One person's messages that wait together get one answer.

Each stays a turn of its own, so that it is remembered, edited and erased alone. All but the last
end with no reply, and the last is asked all of them.
"""

from sqlmodel import Session, col, select

from core.agent.attachments import MAX_FILES
from core.chat.intake.limits import MAX_MESSAGE_CHARACTERS
from core.store import posts, turns, work
from core.store.work import Work
from core.types.messages import Message, conversation_of
from core.types.turn import TurnOptions, TurnRequest


def can_merge(request: TurnRequest) -> bool:
    """A plain chat message. A slash command has a placeholder that only its own reply can fill."""
    message = request.message
    return (
        bool(message.sent_at) and request.options == TurnOptions() and not message.address.private
    )


def pass_on(session: Session, work_id: int, request: TurnRequest) -> bool:
    """Leave a turn's message for the next to answer, if that is waiting and may take it."""
    behind = select(Work).where(
        Work.order_key == conversation_of(request.message),
        Work.status == "queued",
        Work.id > work_id,
    )
    row = session.exec(behind.order_by(col(Work.id)).limit(1).with_for_update()).first()
    if row is None or row.kind != "turn" or row.started_at or row.state or row.stop_asked:
        return False
    following = TurnRequest.model_validate(row.payload)
    if request.turn_id in following.earlier:
        return True  # done before a crash
    if posts.of_reply(session, request.turn_id):
        return False  # it had begun its own answer before a crash
    earlier = [*request.earlier, request.turn_id]
    length = len(earlier_words(session, earlier)) + len(following.message.text)
    if length > MAX_MESSAGE_CHARACTERS or not can_merge(following):
        return False
    if not (message := _joined(request.message, following.message)):
        return False
    merged = following.model_copy(update={"message": message, "earlier": earlier})
    return work.change(session, row.id, {"payload": merged.model_dump(mode="json")})


def earlier_words(session: Session, turn_ids: list[str]) -> str:
    """As they stand now, to go before the last message's text."""
    records = filter(None, (turns.get(session, turn_id) for turn_id in turn_ids))
    return "".join(f"{record.question}\n" for record in records if record.question)


def _joined(first: Message, second: Message) -> Message | None:
    """The second, with the first one's files and quote. None if they need an answer each."""
    files = [
        file.model_copy(update={"message_ref": file.message_ref or first.ref})
        for file in first.attachments
    ]
    quotes = {one.id for one in (first.replied_to, second.replied_to) if one}
    # What is said in a voice message becomes the text of the turn that hears it.
    is_spoken = any(file.media_type.startswith("audio/") for file in files)
    too_many = len(files) + len(second.attachments) > MAX_FILES or len(quotes) > 1
    if first.sender.identity != second.sender.identity or is_spoken or too_many:
        return None
    together = {
        "attachments": (*files, *second.attachments),
        "replied_to": second.replied_to or first.replied_to,
        "late": first.late or second.late,
    }
    return second.model_copy(update=together)
