"""Talking to Corvid from the dashboard."""

from collections.abc import Sequence
from dataclasses import dataclass
from secrets import token_hex

from sqlmodel import Session, col, select

from core.admin.insight.viewer import Hidden, Viewer
from core.base.errors import CorvidError
from core.chat.commands.running import run_command, run_press, typed_command
from core.chat.intake.queueing import cleaned, new_turn_id, queue_turn
from core.store import conversations, dashboard, posts, turns, work
from core.store.dashboard import ChatFile, ChatTurn
from core.store.posts import Notice
from core.store.turns import TurnRecord
from core.text.decoding import tidy_text
from core.types.messages import Address, Attachment, Message, Place
from core.types.outlet import Button, Reply
from core.types.turn import TurnOptions


@dataclass(frozen=True)
class Attached:
    name: str
    media_type: str
    data: bytes


def message_in(viewer: Viewer, chat_id: str, text: str = "") -> Message:
    sender = viewer.admin.sender
    place = Place(platform="dashboard", channel=sender.user_id, thread=chat_id)
    address = Address(place=place, user_id=sender.user_id)
    return Message(id=token_hex(), sender=sender, address=address, text=text)


def asks_for_new_chat(viewer: Viewer, text: str) -> bool:
    """Elsewhere `/new` cuts the one conversation short. Here it is left to come back to."""
    typed = typed_command(viewer.deps, message_in(viewer, "", text))
    return typed is not None and typed[0].name == "new"


async def send(
    viewer: Viewer, chat_id: str, text: str, files: Sequence[Attached] = ()
) -> Reply | None:
    """Queue a turn, or run a command and return its reply, which is never stored."""
    deps, turn_id = viewer.deps, new_turn_id()
    message, stored = _with_files(message_in(viewer, chat_id, text), turn_id, files)
    command, argument = typed_command(deps, message) or (None, text)
    message = message.model_copy(update={"text": argument})
    if command is None or command.run is None:
        if not (argument.strip() or files or (command and command.argument.startswith("["))):
            needed = f"Add the {command.argument} after /{command.name}." if command else ""
            raise CorvidError(needed or "Type a message, or attach a file.")
        options = TurnOptions(mode=command.mode) if command else TurnOptions()
        await _queue(viewer, turn_id, message, stored, options)
        return None
    await viewer.db.call(_store, ChatTurn(turn_id=turn_id, created_at=deps.clock.now()), stored)
    try:
        return await run_command(deps, command.name, cleaned(deps, message))
    finally:
        await viewer.db.call(dashboard.erase_turns, [turn_id])


async def retry(viewer: Viewer, turn_id: str) -> None:
    """Ask again, with the same files. The failed turn leaves the conversation, and not Traces."""
    failed = await viewer.db.call(_own_turn, viewer, turn_id)
    if failed.status != "failed" or failed.erased or not failed.conversation:
        return
    chat_id, new_id = Address.model_validate(failed.address).place.thread, new_turn_id()
    options, files = await viewer.db.call(_as_asked, turn_id)
    message, stored = _with_files(message_in(viewer, chat_id, failed.question), new_id, files)
    await viewer.db.call(_move, turn_id, "")  # first, or the new prompt could hold it twice
    try:
        await _queue(viewer, new_id, message, stored, options)
    except CorvidError:
        await viewer.db.call(_move, turn_id, failed.conversation)
        raise


async def press(viewer: Viewer, chat_id: str, button: Button) -> Reply:
    return await run_press(viewer.deps, button.action, message_in(viewer, chat_id, button.value))


def rate(viewer: Viewer, turn_id: str, feedback: int | None) -> None:
    viewer.db.run(turns.rate, viewer.db.run(_own_turn, viewer, turn_id).id, feedback)


def stop(viewer: Viewer, turn_id: str) -> None:
    if work_id := viewer.db.run(_own_turn, viewer, turn_id).work_id:
        viewer.db.run(work.change, work_id, {"stop_asked": True, "due_at": viewer.deps.clock.now()})


def notices(session: Session, viewer: Viewer) -> list[str]:
    """The reminders that were set in Chat and have fallen due."""
    rows = select(Notice.text).where(Notice.identity == viewer.actor)
    return list(session.exec(rows.order_by(col(Notice.id))))


def dismiss_notices(viewer: Viewer) -> None:
    viewer.db.run(posts.take_notices, viewer.actor)


def _with_files(
    message: Message, turn_id: str, files: Sequence[Attached]
) -> tuple[Message, list[ChatFile]]:
    stored = [
        ChatFile(
            id=token_hex(),
            turn_id=turn_id,
            position=position,
            is_reply=False,
            name=tidy_text(file.name),
            media_type=file.media_type,
            data=file.data,
        )
        for position, file in enumerate(files)
    ]
    attachments = tuple(
        Attachment(name=one.name, url=one.id, media_type=one.media_type, size_bytes=len(one.data))
        for one in stored
    )
    return message.model_copy(update={"attachments": attachments}), stored


async def _queue(
    viewer: Viewer, turn_id: str, message: Message, files: list[ChatFile], options: TurnOptions
) -> None:
    shown = ChatTurn(turn_id=turn_id, created_at=viewer.deps.clock.now(), mode=options.mode)
    await viewer.db.call(_store, shown, files)
    try:
        await queue_turn(viewer.deps, message, options, turn_id=turn_id)
    except CorvidError:
        await viewer.db.call(dashboard.erase_turns, [turn_id])
        raise


def _store(session: Session, shown: ChatTurn, files: list[ChatFile]) -> None:
    session.add_all([shown, *files])


def _as_asked(session: Session, turn_id: str) -> tuple[TurnOptions, list[Attached]]:
    shown = session.get(ChatTurn, turn_id)
    rows = select(ChatFile).where(ChatFile.turn_id == turn_id, ~col(ChatFile.is_reply))
    files = session.exec(rows.order_by(col(ChatFile.position)))
    options = TurnOptions.model_validate({"mode": shown.mode} if shown else {})
    return options, [Attached(one.name, one.media_type, one.data) for one in files]


def _move(session: Session, turn_id: str, conversation: str) -> None:
    turns.change(session, turn_id, {"conversation": conversation})
    conversations.erase(session, [turn_id])


def _own_turn(session: Session, viewer: Viewer, turn_id: str) -> TurnRecord:
    if (turn := turns.get(session, turn_id)) is None or turn.identity != viewer.actor:
        raise Hidden
    return turn
