"""From a channel's indexed messages to the documents that searches find.

A document is a thread, or a few hours of the talk outside threads. Its chunks are stretches.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby
from operator import attrgetter

from sqlmodel import Session, col, select

from core.base.batching import batches, sql_batches
from core.store import chat_index, documents
from core.store.chat_index import IndexedMessage
from core.store.documents import Chunk, Document
from core.types.messages import Place, message_ref

THREAD, TALK = "thread", "talk"  # a document's `source`; a citation names the channel as it is then
UNANSWERED = "§unanswered"  # among the terms of a question that nobody replied to
PAUSE = timedelta(minutes=30)  # ends a stretch outside threads
_HOURS_A_UNIT = 4  # a new message rewrites its document, which must stay small
SPAN = timedelta(hours=_HOURS_A_UNIT)
_CHUNK_CHARACTERS = 1000
_SUBJECT_CHARACTERS = 120
_UNITS_AT_ONCE = 500
_CAMEL_CASE = re.compile(r"\b[A-Za-z]{0,40}[a-z][A-Z][A-Za-z]{0,40}\b")
_ASKS = re.compile(r"[?？؟](?!\w)")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def unit_of(thread: str, sent_at: datetime) -> str:
    at = sent_at.astimezone(UTC)
    return f"thread:{thread}" if thread else f"talk:{at:%Y%m%d}.{at.hour // _HOURS_A_UNIT}"


def file_location(message_id: str, position: int) -> str:
    return f"file:{message_id}:{position}"


def message_of_file(place: Place, location: str) -> str:
    return message_ref(place, location.split(":")[1])


def rebuild(session: Session, audience: str, units: Collection[str]) -> None:
    """Bring these units' documents in line with their messages."""
    for some in batches(sorted(units), _UNITS_AT_ONCE):
        rows = sorted(chat_index.of_units(session, audience, some), key=attrgetter("unit"))
        drafts = [_draft(list(own)) for _, own in groupby(rows, attrgetter("unit"))]
        if drafts:
            documents.write_many(session, drafts)
        emptied = set(some) - {row.unit for row in rows}
        documents.erase(session, [str(id) for id in document_ids(session, audience, emptied)])


def document_ids(session: Session, audience: str, locations: Collection[str]) -> list[int]:
    theirs = select(Document.id).where(Document.audience == audience)
    rows = (theirs.where(col(Document.location).in_(some)) for some in sql_batches(locations))
    return [id for batch in rows for id in session.exec(batch)]


def files_of(rows: Iterable[IndexedMessage]) -> list[str]:
    """The locations that their files have, if they were read."""
    return [file_location(row.id, n) for row in rows for n in range(len(row.files.splitlines()))]


def stretches(rows: Sequence[IndexedMessage]) -> Iterator[list[IndexedMessage]]:
    """Runs that fit one chunk. A message that does not is a run of its own."""
    run: list[IndexedMessage] = []
    size = 0
    for row in rows:
        has_paused = run and not row.thread and row.sent_at - run[-1].sent_at > PAUSE
        if run and (has_paused or size + len(row.text) > _CHUNK_CHARACTERS):
            yield run
            run, size = [], 0
        run.append(row)
        size += len(row.text)
    if run:
        yield run


def with_name_parts(text: str) -> str:
    """So that "decodeValue" and "decode a value" find each other."""
    return "\n".join([text, *(_HUMP.sub(" ", name) for name in _CAMEL_CASE.findall(text))])


def _draft(rows: list[IndexedMessage]) -> documents.Draft:
    first = rows[0]
    document = Document(
        kind="chat",
        audience=first.audience,
        location=first.unit,
        source=THREAD if first.thread else TALK,
        title="",
        updated_at=rows[-1].sent_at,
    )
    subject = " ".join(first.text.split())[:_SUBJECT_CHARACTERS] if first.thread else None
    chunks: list[Chunk] = []
    for run in stretches(rows):
        text = "\n".join(row.text for row in run)
        for start in range(0, len(text), _CHUNK_CHARACTERS + len(run)):
            piece = text[start : start + _CHUNK_CHARACTERS + len(run)]
            chunks.append(_chunk(run, piece, subject if chunks else None))
    return document, chunks


def _chunk(run: list[IndexedMessage], text: str, heading: str | None) -> Chunk:
    """Names are keywords, and stay out of the embedding, where they would only blur it."""
    names = " ".join(dict.fromkeys(row.name for row in run))
    keywords = documents.keywords_of("", heading, f"{with_name_parts(text)}\n{names}")
    if not run[0].thread and len({row.author for row in run}) == 1 and _ASKS.search(text):
        keywords["terms"] += f" {UNANSWERED}"
    return Chunk.model_construct(  # several times quicker, and it is only copied into an insert
        heading=heading,
        text=text,
        author=run[0].name,
        link=run[0].link,
        at=run[0].sent_at,
        last_at=run[-1].sent_at,
        **keywords,
    )
