"""OCR of an upload's scanned pages, as a background job."""

import threading
from contextlib import suppress
from typing import Any

from sqlmodel import Session

from core.files import UnreadableFile
from core.files.ocr import NOT_YET
from core.files.reading import unread_warning
from core.knowledge.deps import KnowledgeDeps
from core.knowledge.file_intake import FileIntake
from core.store import derivations, scans, work
from core.store.documents import Document
from core.store.scans import Scan
from core.text.escaping import as_literal
from core.types.messages import Address
from core.types.outlet import Reply, Undeliverable
from core.work.job import Job

JOB = "read_scan"


async def read_later(
    deps: KnowledgeDeps, document: Document, data: bytes, pages: int, tell: Address | None
) -> None:
    address = tell.model_dump(mode="json") if tell else None

    def add(session: Session) -> None:
        scan = Scan(document_id=document.id, data=data, pages=pages, address=address)
        if scans.add(session, scan, document):
            work.add(session, JOB, {"scan": scan.id}, deps.clock.now(), order=JOB)

    await deps.db.call(add)
    deps.work.wake()


async def read_scan(deps: KnowledgeDeps, job: Job) -> dict[str, Any] | None:
    if not (found := await deps.db.call(_waiting, job.payload["scan"])):
        return None
    scan, document, sources = found
    unwanted = threading.Event()

    def on_scanned(done: int, _: int) -> None:
        if not deps.db.run(scans.note_progress, scan.id, done):
            unwanted.set()

    # With the scan among its sources, a document that is removed meanwhile does not come back.
    sources.append(scan.ref)
    intake = FileIntake(deps, document, document.source, scan.data, sources, on_scanned=on_scanned)
    try:
        reading = await intake.read(stop=unwanted)
    except UnreadableFile as error:
        await _end(deps, scan, str(error), failure=error.cause)
        return None
    if await deps.db.call(scans.note_progress, scan.id, scan.pages):
        await intake.store(reading)
        warning = unread_warning(document.source, reading.unread)
        await _end(deps, scan, f"I have read the scanned pages of {document.source}. {warning}")
    return {"pages": scan.pages}


async def give_up(deps: KnowledgeDeps, job: Job) -> None:
    if found := await deps.db.call(_waiting, job.payload["scan"]):
        scan, document, _ = found
        await _end(deps, scan, f"OCR of {document.source} failed. Add it again.", "it kept failing")


def _waiting(session: Session, scan_id: int) -> tuple[Scan, Document, list[str]] | None:
    scan = session.get(Scan, scan_id)
    if not (scan and (document := session.get(Document, scan.document_id))):
        return None
    return scan, document, list(derivations.sources_of(session, [document.ref]))


async def _end(deps: KnowledgeDeps, scan: Scan, news: str, failure: str = "") -> None:
    if await deps.db.call(_close, scan, failure) and scan.address:
        with suppress(Undeliverable):
            address = Address.model_validate(scan.address)
            await deps.delivery.send(address, Reply(as_literal(news.strip())), scan.ref)


def _close(session: Session, scan: Scan, failure: str) -> bool:
    """False if the document was removed or replaced meanwhile."""
    if not scans.note_progress(session, scan.id, scan.pages):
        return False
    if failure and (document := session.get(Document, scan.document_id)):
        document.unread = [
            part.replace(NOT_YET, f"{NOT_YET}: {failure}") for part in document.unread
        ]
        session.add(document)
    scans.drop(session, scan.document_id)
    return True
