"""Downloading and reading files, images and voice messages for their conversation."""

import asyncio
import base64
from collections.abc import Sequence
from dataclasses import asdict, replace

from sqlmodel import Session

from core.agent.conversation import without_secrets
from core.agent.turn import Turn
from core.base.errors import CorvidError
from core.files import read_file
from core.files.formats.grid import TOO_MANY_ROWS
from core.plugin.feature import Upload
from core.store import derivations, tables
from core.store.conversations import AttachedText
from core.text.escaping import as_literal
from core.types.messages import Attachment, conversation_of
from core.types.tables import Table

MAX_FILES = 5
MAX_FILE_BYTES = 20_000_000
MAX_IMAGE_BYTES = 3_000_000  # as base64, just within what Groq takes


async def read_own(turn: Turn) -> None:
    """Take in this message's attachments. What cannot be read is named, with the cause."""
    attachments, caveats = turn.message.attachments, turn.state.caveats
    if len(attachments) > MAX_FILES:
        caveats.append(f"I read only the first {MAX_FILES} attachments of a message.")
    for position, attachment in enumerate(attachments[:MAX_FILES]):
        try:
            if _kind(attachment) == "audio":
                await _listen(turn, attachment)
            elif _kind(attachment) == "image" and turn.deps.models.can_see:
                await _look(turn, attachment)
            elif problem := (await _read(turn, position, attachment)).problem:
                caveats.append(as_literal(problem))
        except CorvidError as error:
            caveats.append(as_literal(str(error)))


async def read_others(
    turn: Turn,
    carried: Sequence[tuple[str, Attachment]],
    known: Sequence[AttachedText],
    lasting: bool,
) -> list[AttachedText]:
    """Read the first few files of other messages, each after its ref, but for the `known` ones."""
    texts = {
        (ref, one.name): one
        for ref, one in carried
        if one not in turn.message.attachments
        and _kind(one) not in ("audio", "video", "image" if turn.deps.models.can_see else None)
    }
    taken = {(file.source, file.name) for file in known}
    return [
        await _read(turn, turn.next_position(), texts[key], key[0], lasting)
        for key in list(texts)[:MAX_FILES]
        if key not in taken
    ]


async def look_at(turn: Turn, carried: Sequence[tuple[str, Attachment]]) -> None:
    """Show the model the pictures of another message, if it can see."""
    pictures = [(ref, one) for ref, one in carried if _kind(one) == "image"]
    most = MAX_FILES - len(turn.state.images) if turn.deps.models.can_see else 0
    for ref, picture in pictures[:most]:
        try:
            await _look(turn, picture)
            turn.state.sources.add(ref)
        except CorvidError as error:
            turn.budget.left_out.append(str(error))


def _kind(attachment: Attachment) -> str:
    return "text" if "svg" in attachment.media_type else attachment.media_type.partition("/")[0]


async def _listen(turn: Turn, attachment: Attachment) -> None:
    models, name = turn.deps.models, attachment.name
    if not models.can_transcribe:
        raise CorvidError(f"I can't listen to {name}: transcription needs a Groq key.")
    said = await models.transcribe(name, await _download(turn, attachment, MAX_FILE_BYTES))
    turn.state.question = f"{turn.question}\n{without_secrets(turn, said)}".strip()


async def _look(turn: Turn, attachment: Attachment) -> None:
    data = await _download(turn, attachment, MAX_IMAGE_BYTES)
    if attachment in turn.message.attachments:
        await _offer_to_features(turn, attachment, data)
    encoded = base64.b64encode(data).decode()
    if (url := f"data:{attachment.media_type};base64,{encoded}") not in turn.state.images:
        turn.state.images.append(url)


async def _read(
    turn: Turn, position: int, attachment: Attachment, source: str = "", lasting: bool = True
) -> AttachedText:
    """One that cannot be read is stored too, so that the model knows of it."""
    file = AttachedText(
        turn_id=turn.id,
        position=position,
        conversation=conversation_of(turn.message),
        created_at=turn.deps.clock.now(),
        name=attachment.name,
        passages=[],
        source=source,
        lasting=lasting,
    )
    found: list[Table] = []
    try:
        data = await _download(turn, attachment, MAX_FILE_BYTES)
        if lasting:
            await _offer_to_features(turn, attachment, data, source)
        reading = await asyncio.to_thread(
            read_file, file.name, data, attachment.media_type, tables=True
        )
        found = reading.tables
        if reading.is_sheet and "query_tables" in turn.tools and not turn.has_small_model:
            file.preview = "Its rows are too many to show. Use query_tables, which sees them all."
            reading.unread = [part for part in reading.unread if TOO_MANY_ROWS not in part]
        file.passages = [asdict(passage) for passage in reading.passages]
        file.problem = reading.warning(file.name)
    except CorvidError as error:
        is_picture = _kind(attachment) == "image"
        unseen = " I can only read the text in a picture: no vision model is set up." * is_picture
        file.problem = f"{error}{unseen}"

    came_with = source or attachment.message_ref or turn.message.ref

    def store(session: Session, keep: bool) -> None:
        if keep and derivations.link(session, file.ref, [came_with, turn.ref]):
            session.merge(file)
            tables.replace(session, file.ref, found)

    await turn.trace.store(store)
    return file


async def _offer_to_features(
    turn: Turn, attachment: Attachment, data: bytes, source: str = ""
) -> None:
    sources = [source or attachment.message_ref or turn.message.ref, turn.ref]
    context = replace(turn.tool_context(), usable_tools=frozenset(turn.tools))
    for hook in (feature.take_upload for feature in turn.deps.features if feature.take_upload):
        if said := await hook(Upload(attachment.name, data, sources, context)):
            turn.state.about_uploads.append(said)


async def _download(turn: Turn, attachment: Attachment, max_bytes: int) -> bytes:
    if attachment.size_bytes > max_bytes:
        raise CorvidError(f"{attachment.name} is too large: the limit is {max_bytes // 10**6} MB.")
    try:
        return await turn.deps.delivery.download(turn.message.place.platform, attachment, max_bytes)
    except CorvidError:
        raise
    except Exception as error:
        raise CorvidError(f"I couldn't download {attachment.name}. Send it again.") from error
