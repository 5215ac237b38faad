"""Brings files, folders and sites into the team's documents, and keeps them up to date."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from sqlmodel import Session

from core.base.errors import CorvidError
from core.files import EmptyFile, UnreadableFile, registry
from core.files.reading import unread_warning
from core.knowledge import folders
from core.knowledge.deps import KnowledgeDeps
from core.knowledge.file_intake import FileIntake, is_outdated, needs_no_reading
from core.knowledge.intake import Outcome
from core.knowledge.report import Progress, Report
from core.knowledge.sites.addresses import is_url, page_key, resolve
from core.knowledge.sites.crawl import Crawl, Found, locate
from core.knowledge.sites.visitor import Visitor
from core.search.encoders import EmbeddingError
from core.store import audit, documents
from core.store.audit import AuditEvent
from core.store.database import DatabaseUnavailable
from core.store.documents import Document, Origin
from core.types.audience import TEAM


class Importer:
    """One run of `add` or `sync`. A failure is noted in the report, and the run goes on."""

    def __init__(self, deps: KnowledgeDeps, progress: Progress | None) -> None:
        self.report = Report()
        self._deps, self._db = deps, deps.db
        self._progress: Progress = progress or (lambda *_: None)

    async def add(self, target: str, collection: str | None, requested_by: str | None) -> None:
        name = target if is_url(target) else folders.printable(Path(target))
        with self._noting_failure(name):
            if is_url(target) or requested_by is not None:
                await self._add_site(target, collection, requested_by)
            elif os.path.isdir(path := folders.absolute(target)):  # noqa: PTH112 - never raises
                await asyncio.to_thread(folders.list_folder, path)
                origin = await self._db.call(documents.follow, str(path), collection)
                origin.synced_at = None  # Every picture is tried.
                await self.sync(origin)
            else:
                await self._take_file(path, path.parent, collection or "")

    async def sync(self, origin: Origin) -> None:
        stored = await self._db.call(documents.from_origin, origin.id)
        failed_before = len(self.report.failed)
        with self._noting_failure(origin.location):
            read = self._read_site if is_url(origin.location) else self._read_folder
            gone = await read(origin, stored)
            if gone:
                await self._deps.erasure.erase([document.ref for document in gone])
                self.report.removed += [document.source for document in gone]
        failures = self.report.failed[failed_before:]
        more = f" ({len(failures) - 1} more failed.)" if len(failures) > 1 else ""
        problem = failures[0] + more if failures else None
        await self._db.call(documents.note_sync, origin.id, self._deps.clock.now(), problem)

    async def reread_outdated(self) -> None:
        """Files that were named one by one. They are not synced, so a changed one is left."""
        for document in await self._db.call(documents.listing, [TEAM]):
            path = Path(document.location)
            if is_outdated(document) and path.is_absolute() and not document.origin_id:
                with self._noting_failure(document.source):
                    if await asyncio.to_thread(folders.digest_of, path) == document.digest:
                        await self._take_file(path, path.parent, document.collection)

    @contextmanager
    def _noting_failure(self, name: str) -> Iterator[None]:
        try:
            yield
        except (EmbeddingError, DatabaseUnavailable):
            raise  # It is no fault of this file, and would meet every other.
        except CorvidError as error:
            self.report.fail(name, error)

    async def _read_folder(self, origin: Origin, stored: list[Document]) -> list[Document]:
        """Take in what changed, and return what is gone."""
        folder = Path(origin.location)
        listing = await asyncio.to_thread(folders.list_folder, folder)
        self.report.ignored += [folders.printable(path) for path in listing.ignored]
        for path, cause in listing.unreadable.items():
            name = folders.printable(path.relative_to(folder))
            self.report.fail(name, UnreadableFile(name, cause))
        files = [path for path in listing.files if folders.printable(path) not in origin.excluded]
        known = {document.location for document in stored}
        for done, path in enumerate(files):
            location = folders.printable(path)
            is_new_picture = registry.is_picture(path.name) and location not in known
            if is_new_picture and folders.was_seen(path, origin.synced_at):
                self.report.ignored.append(location)
                continue
            with self._noting_failure(folders.printable(path.relative_to(folder))):
                try:
                    await self._take_file(
                        path, folder, origin.collection, origin.id, done, len(files)
                    )
                except EmptyFile:
                    if not is_new_picture:
                        raise
                    self.report.ignored.append(location)  # a logo or a photograph
        present = {folders.printable(path) for path in listing.files}
        return [
            document
            for document in stored
            if document.location not in present
            and not any(map(Path(document.location).is_relative_to, listing.unreadable))
        ]

    async def _take_file(
        self,
        path: Path,
        folder: Path,
        collection: str,
        origin_id: int | None = None,
        done: int = 0,
        total: int = 1,
    ) -> None:
        name, location = folders.printable(path.relative_to(folder)), folders.printable(path)
        self._progress(name, done, total)
        data = await asyncio.to_thread(folders.load, path, name)
        document = Document(
            audience=TEAM,
            location=location,
            source=await self._db.call(documents.free_name, location, name),
            title=folders.printable(Path(path.name)),
            collection=collection,
            origin_id=origin_id,
            digest=await asyncio.to_thread(lambda: sha256(data).hexdigest()),
            updated_at=self._deps.clock.now(),
        )
        await self._take(FileIntake(self._deps, document, name, data), done, total)

    async def _take(self, intake: FileIntake, done: int = 0, total: int = 1) -> None:
        name = intake.name
        intake.on_progress = lambda fraction: self._progress(name, done + fraction, total)
        intake.on_scanned = lambda page, pages: self._progress(
            f"{name}: OCR, page {page + 1} of {pages}", done + page / pages, total
        )
        self._count(await intake.take(), intake.document)

    def _count(self, outcome: Outcome, document: Document) -> None:
        self.report.count(outcome, document.source)
        if document.unread:
            self.report.notes.append(unread_warning(document.source, document.unread))

    async def _add_site(self, typed: str, collection: str | None, requested_by: str | None) -> None:
        url = resolve(typed, typed.removesuffix("*"))
        if url is None:
            raise CorvidError("It is not a valid URL, or holds a user name or password.")
        self._progress(url, 0, 1)
        visitor = Visitor(self._deps.settings.tools, url, public_only=requested_by is not None)
        start = await locate(visitor, url)
        await self.sync(await self._db.call(self._follow_site, start, collection, requested_by))

    def _follow_site(
        self, session: Session, start: str, collection: str | None, requested_by: str | None
    ) -> Origin:
        """Who asked is recorded before the read, which can be long or cut off."""
        sites = (one.location for one in documents.origins(session) if is_url(one.location))
        known = next((site for site in sites if page_key(site) == page_key(start)), None)
        if requested_by is not None and not known:
            now = self._deps.clock.now()
            event = AuditEvent(at=now, action="site_added", actor=requested_by, subject=start)
            audit.record(session, event)
        return documents.follow(session, known or start, collection, requested_by is not None)

    async def _read_site(self, origin: Origin, stored: list[Document]) -> list[Document]:
        """Take in what changed, and return what is gone."""
        settings = self._deps.settings
        visitor = Visitor(settings.tools, origin.location, origin.public_only)
        known = {document.location: document.digest for document in stored}
        crawl = Crawl(visitor, origin.location, known, settings.documents.max_pages)
        excluded = {page_key(url) for url in origin.excluded}
        async for found in crawl.pages(self._progress):
            if page_key(found.url) not in excluded:
                await self._take_page(found, origin)
        for url, cause in crawl.failed.items():
            self.report.fail(url, cause)
        if crawl.cut_short:
            self.report.notes.append(f"{origin.location}: {crawl.cut_short}")
        gone = set(crawl.gone())
        if crawl.found_nothing and not (gone or crawl.failed):
            raise CorvidError("None of its pages could be found on that host.")
        return [document for document in stored if document.location in gone]

    async def _take_page(self, found: Found, origin: Origin) -> None:
        document = Document(
            audience=TEAM,
            location=found.url,
            source=found.url,
            title=found.content.title,
            collection=origin.collection,
            origin_id=origin.id,
            digest=found.content.digest,
            updated_at=self._deps.clock.now(),
        )
        intake = FileIntake(self._deps, document, found.url, found.content.scan)
        if found.content.scan:
            await self._take(intake)
            return
        earlier = await self._db.call(documents.find, TEAM, found.url)
        if earlier and needs_no_reading(earlier, document):
            self._count("unchanged", document)
        else:
            await intake.store(found.content.reading)
            self._count("replaced" if earlier else "added", document)
