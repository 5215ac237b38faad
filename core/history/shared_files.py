"""Indexing the files that are shared in an indexed channel."""

import asyncio
import logging
import threading

from sqlmodel import Session

from core.base.errors import CorvidError
from core.base.stopping import stop_on_exit
from core.history import storing
from core.history.deps import HistoryDeps
from core.search.reindex import embed_soon
from core.settings.redaction import Redactor
from core.store import chat_index, documents
from core.store.chat_index import IndexedMessage, PendingRead
from core.store.documents import Chunk, Document
from core.types.messages import Attachment, Place

log = logging.getLogger(__name__)

_MAX_BYTES = 20_000_000


async def take_in(deps: HistoryDeps, channel: Place, read: PendingRead) -> None:
    """One that cannot be read is skipped. Its name is still in its message."""
    file = Attachment.model_validate(read.file["attachment"])
    chunks: list[Chunk] = []
    unread: list[str] = []
    if file.size_bytes <= _MAX_BYTES:
        data = await deps.outlets[channel.platform].download(file, _MAX_BYTES)
        try:
            with stop_on_exit() as stop:
                chunks, unread = await asyncio.to_thread(_chunks, deps.redact, file, data, stop)
        except CorvidError as error:
            log.info("A shared file is not indexed (%s).", type(error).__name__)
    await deps.db.call(_store, read, file, chunks, unread)
    if chunks:
        await embed_soon(deps.work)


def _chunks(
    redact: Redactor, file: Attachment, data: bytes, stop: threading.Event
) -> tuple[list[Chunk], list[str]]:
    """With the parts that could not be read."""
    from core.files import read_file
    from core.files.chunking import split

    reading = read_file(file.name, data, file.media_type, ocr_pages=None, stop=stop)
    texts = [(one, redact(one.text)) for one in split(reading.passages)]
    chunks = [
        Chunk(
            page=one.page,
            heading=one.heading,
            text=text,
            **documents.keywords_of(file.name, one.heading, text),
        )
        for one, text in texts
    ]
    return chunks, list(reading.unread)


def _store(
    session: Session, read: PendingRead, file: Attachment, chunks: list[Chunk], unread: list[str]
) -> None:
    chat_index.finish(session, read)
    message = session.get(IndexedMessage, read.file["ref"])
    if not (chunks and message and storing.is_followed(session, read.audience)):
        return
    for chunk in chunks:
        chunk.author, chunk.link = message.name, message.link
        chunk.at = chunk.last_at = message.sent_at
    document = Document(
        kind="chat",
        audience=read.audience,
        location=read.cursor,
        source=file.name,
        title=file.name,
        unread=unread,
        updated_at=message.sent_at,
    )
    documents.write(session, document, chunks)
