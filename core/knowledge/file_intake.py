"""Takes a file into the library: its text first, and its scanned pages after that."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from core.base.stopping import stop_on_exit
from core.files import Passage, Reading, read_file, registry
from core.files.ocr import NOT_YET
from core.knowledge.deps import KnowledgeDeps
from core.knowledge.intake import Outcome, take_in
from core.store import documents
from core.store.documents import Document

_PLACEHOLDER = Passage("This file is a scan. Its text is still being read by OCR.")


def is_outdated(document: Document) -> bool:
    """Whether today's readers might read its file better."""
    return not registry.is_current(document.reader)


def awaits_ocr(document: Document) -> bool:
    return any(NOT_YET in part for part in document.unread)


def needs_no_reading(earlier: Document, new: Document) -> bool:
    is_in_place = new.collection in ("", earlier.collection) and (
        earlier.origin_id or not new.origin_id
    )
    is_read = not (is_outdated(earlier) or awaits_ocr(earlier))
    return bool(earlier.digest == new.digest and is_in_place and is_read)


@dataclass
class FileIntake:
    """Fills in `document.reader` and `document.unread`, if the file has to be read."""

    deps: KnowledgeDeps
    document: Document
    name: str
    data: bytes
    made_from: Sequence[str] = ()
    on_progress: Callable[[float], None] = lambda _: None
    on_scanned: Callable[[int, int], None] = lambda *_: None  # how many pages, of how many
    scans_left: int = 0

    async def take(self, max_scans: int | None = None) -> Outcome:
        """With more scanned pages than `max_scans`, they are left, and counted in `scans_left`."""
        new = self.document
        earlier = await self.deps.db.call(documents.find, new.audience, new.location)
        new.source = earlier.source if earlier else new.source
        if earlier and needs_no_reading(earlier, new):
            return "unchanged"
        reading = await self.read(max_scans=0)
        self.scans_left = reading.scans_left
        if 0 < self.scans_left <= (max_scans or self.scans_left):
            if reading.passages and not earlier:
                await self.store(reading)  # Its text can be searched while OCR reads the rest.
            reading = await self.read(max_scans)
        await self.store(reading)
        return "replaced" if earlier else "added"

    async def read(
        self, max_scans: int | None = None, stop: threading.Event | None = None
    ) -> Reading:
        with stop_on_exit(stop) as stop:
            return await asyncio.to_thread(
                read_file,
                self.name,
                self.data,
                ocr_pages=max_scans,
                progress=lambda done: self.on_scanned(done, self.scans_left),
                stop=stop,
                tables=True,
            )

    async def store(self, reading: Reading) -> None:
        self.document.reader, self.document.unread = reading.reader, reading.unread
        self.scans_left = reading.scans_left
        await take_in(
            self.deps,
            Document(**self.document.model_dump(exclude={"id"})),
            lambda: reading.passages or [_PLACEHOLDER],
            again=True,
            tables=reading.tables,
            made_from=self.made_from,
            on_progress=self.on_progress,
        )
