"""Files, images and voice messages, read for their conversation."""

import asyncio
import base64
from collections import Counter

from sqlmodel import Session

from core.agent.conversation import began_at, without_secrets
from core.agent.turn import Turn
from core.base.errors import CorvidError
from core.llm.tokens import estimate
from core.store import turns
from core.store.turns import AttachedText
from core.text.escaping import as_literal
from core.text.words import terms
from core.types.events import Evidence
from core.types.messages import Attachment, conversation_of

MAX_FILES = 5
MAX_FILE_BYTES = 20_000_000
MAX_IMAGE_BYTES = 3_000_000  # as base64, just within what Groq takes
_FRESH_TOKENS = 3000
_FOLLOW_UP_TOKENS = 1200


async def read_attachments(turn: Turn) -> None:
    """Take in this message's attachments. One that cannot be read is named, with the cause."""
    attachments = turn.message.attachments
    if len(attachments) > MAX_FILES:
        turn.state.caveats.append(f"I read only the first {MAX_FILES} attachments of a message.")
    for position, attachment in enumerate(attachments[:MAX_FILES]):
        try:
            await _take_in(turn, position, attachment)
        except CorvidError as error:
            turn.state.caveats.append(as_literal(str(error)))


async def add_attached_text(turn: Turn, latest_turns: set[str]) -> None:
    """Add the parts of the conversation's files that bear on the question."""
    files = await turn.deps.db.call(_files_of_conversation, turn)
    fresh = [file for file in files if file.turn_id == turn.id]
    for file in fresh or files:
        room = _FRESH_TOKENS // len(fresh) if fresh else _FOLLOW_UP_TOKENS // len(files)
        at_hand = file.turn_id == turn.id or file.turn_id in latest_turns
        chosen = await asyncio.to_thread(_best_passages, file, turn.question, room, at_hand)
        title = "" if len(chosen) == len(file.passages) else "excerpts"
        ref = "" if fresh else f"turn:{file.turn_id}"
        turn.add_evidence(
            Evidence(kind="attachment", source=file.name, title=title, ref=ref, **passage)
            for passage in chosen
        )


async def _take_in(turn: Turn, position: int, attachment: Attachment) -> None:
    models, name = turn.deps.models, attachment.name
    kind = attachment.media_type.partition("/")[0]
    if kind == "image" and "svg" not in attachment.media_type:
        if not models.can_see:
            raise CorvidError(f"I can't look at {name}: no vision model is set up.")
        encoded = base64.b64encode(await _download(turn, attachment, MAX_IMAGE_BYTES)).decode()
        turn.state.images.append(f"data:{attachment.media_type};base64,{encoded}")
    elif kind == "audio":
        if not models.can_transcribe:
            raise CorvidError(f"I can't listen to {name}: transcription needs a Groq key.")
        said = await models.transcribe(name, await _download(turn, attachment, MAX_FILE_BYTES))
        turn.state.question = f"{turn.question}\n{without_secrets(turn, said)}".strip()
    else:
        data = await _download(turn, attachment, MAX_FILE_BYTES)
        file = AttachedText(
            turn_id=turn.id,
            position=position,
            conversation=conversation_of(turn.message),
            created_at=turn.deps.clock.now(),
            name=name,
            passages=await asyncio.to_thread(_read, attachment, data),
        )
        await turn.trace.store(lambda session, keep: keep and session.merge(file))


async def _download(turn: Turn, attachment: Attachment, max_bytes: int) -> bytes:
    if attachment.size_bytes > max_bytes:
        raise CorvidError(f"{attachment.name} is too large: the limit is {max_bytes // 10**6} MB.")
    try:
        return await turn.deps.outlets[turn.message.place.platform].download(attachment, max_bytes)
    except CorvidError:
        raise
    except Exception as error:
        raise CorvidError(f"I couldn't download {attachment.name}. Send it again.") from error


def _read(attachment: Attachment, data: bytes) -> list[dict[str, object]]:
    from core.files import as_text, read_file
    from core.files.chunking import split

    passages = read_file(attachment.name, data, attachment.media_type).passages
    if estimate(whole := as_text(passages)) <= _FOLLOW_UP_TOKENS:
        return [{"text": whole, "page": None}]
    return [{"text": chunk.text, "page": chunk.page} for chunk in split(passages)]


def _files_of_conversation(session: Session, turn: Turn) -> list[AttachedText]:
    since = began_at(session, turn.message, turn.deps.clock.now())
    return turns.attached(session, conversation_of(turn.message), since, MAX_FILES)


def _best_passages(
    file: AttachedText, question: str, room: int, at_hand: bool
) -> list[dict[str, object]]:
    """By shared words, rare ones counting most. Of a file at hand, the opening fills the rest."""
    wanted = set(terms(question))
    shared = [wanted & set(terms(f"{file.name} {passage['text']}")) for passage in file.passages]
    counts = Counter(term for found in shared for term in found)
    scores = [sum(1 / counts[term] for term in found) for found in shared]
    chosen: list[int] = []
    for index in sorted(range(len(scores)), key=lambda index: -scores[index]):
        room -= estimate(file.passages[index]["text"])
        if (room < 0 and chosen) or not (scores[index] or at_hand):
            break
        chosen.append(index)
    return [file.passages[index] for index in sorted(chosen)]
