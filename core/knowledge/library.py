"""The team's documents: adding, listing, syncing and removing them."""

import asyncio
import re
from collections.abc import Callable, Collection, Sequence
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from core.base.errors import CorvidError
from core.files import check_size
from core.knowledge import folders, scans
from core.knowledge.deps import KnowledgeDeps
from core.knowledge.file_intake import FileIntake
from core.knowledge.intake import Outcome
from core.knowledge.remarks import remarks
from core.knowledge.report import Progress, Report
from core.store import documents
from core.store.documents import Document, Origin
from core.store.scans import drop as drop_scan
from core.text.decoding import tidy_text
from core.types.audience import TEAM
from core.types.messages import Address
from core.work.erasure import Preview

if TYPE_CHECKING:
    from core.knowledge.importer import Importer

_MAX_NAME_CHARACTERS = 200
_MAX_CHOICES = 5
# Whoever uploads a file waits for OCR of this many pages. More are read in the background.
_AWAITED_SCANS = 3


class Library:
    def __init__(self, deps: KnowledgeDeps) -> None:
        self._deps, self._db = deps, deps.db

    async def add(
        self,
        targets: Sequence[str | Path],
        collection: str | None = None,
        progress: Progress | None = None,
        requested_by: str | None = None,
    ) -> Report:
        """Add files, folders and URLs for the whole team. Folders and sites are then synced.

        An admin in `requested_by` has no shell, so may add only sites at public addresses.
        """
        check_collection(collection)
        importer = await asyncio.to_thread(self._importer, progress)
        for target in dict.fromkeys(map(str, targets)):
            await importer.add(target, collection, requested_by)
        return importer.report

    async def add_bytes(
        self,
        name: str,
        data: bytes,
        audience: str = TEAM,
        added_by: str = "",
        collection: str | None = None,
        made_from: Sequence[str] = (),
        tell: Address | None = None,
    ) -> Outcome:
        """Add an upload, in place of that audience's earlier upload of the same name.

        `tell` hears when a long scan has been read.
        """
        check_collection(collection)
        name = upload_name(name)
        check_size(name, len(data))
        document = Document(
            audience=audience,
            location=f"upload:{name}",
            source=name,
            title=name,
            collection=collection or "",
            added_by=added_by,
            digest=await asyncio.to_thread(lambda: sha256(data).hexdigest()),
            updated_at=self._deps.clock.now(),
        )
        intake = FileIntake(self._deps, document, name, data, made_from)
        outcome = await intake.take(_AWAITED_SCANS)
        if outcome != "unchanged" and (stored := await self.upload(name, audience)):
            await self._db.call(drop_scan, stored.id)
            if intake.scans_left:
                await scans.read_later(self._deps, stored, data, intake.scans_left, tell)
        return outcome

    async def upload(self, name: str, audience: str) -> Document | None:
        """The document that an upload of this name would replace."""
        return await self._db.call(documents.find, audience, f"upload:{upload_name(name)}")

    async def sync(self, progress: Progress | None = None) -> Report:
        """Read every folder and site again, and other files if their reader has improved."""
        importer = await asyncio.to_thread(self._importer, progress)
        for origin in await self.origins():
            await importer.sync(origin)
        await importer.reread_outdated()
        return importer.report

    async def documents(self, audiences: Collection[str] | None = None) -> list[Document]:
        return await self._db.call(documents.listing, audiences)

    async def remarks(self, listed: Sequence[Document]) -> dict[int, str]:
        return await self._db.call(remarks, listed)

    async def remark_on_upload(self, name: str, audience: str) -> str:
        """What was left out of it, as a sentence, or nothing."""
        stored = await self.upload(name, audience)
        remark = (await self.remarks([stored]))[stored.id] if stored else ""
        return remark and f"{remark[0].upper()}{remark[1:]}."

    async def origins(self) -> list[Origin]:
        return await self._db.call(documents.origins)

    async def remove(self, unwanted: Sequence[Document]) -> None:
        """Erase documents, and their words in stored replies and traces."""
        await self._db.call(documents.exclude, unwanted)
        await self._deps.erasure.erase([document.ref for document in unwanted])

    async def remove_named(
        self, *names: str, review: Callable[[Preview], None] | None = None
    ) -> list[Document]:
        """Remove the team's documents by id, name or path, and whole folders and sites.

        If one name is wrong, nothing is removed. Nor is it if `review` raises on seeing what else
        would go.
        """
        everything, origins = await self.documents([TEAM]), await self.origins()
        unwanted: list[Document] = []
        unfollowed: list[Origin] = []
        for name in names:
            spellings = {name.rstrip("/*"), str(folders.absolute(name))} if name else set()
            if whole := [one for one in origins if one.location.rstrip("/") in spellings]:
                unfollowed += whole
            else:
                at_path = [one for one in everything if one.location in spellings]
                unwanted += at_path or [pick(everything, name)]
        if review:
            synced = [one for one in everything if one.origin_id in {o.id for o in unfollowed}]
            review(await self._deps.erasure.preview([one.ref for one in (*unwanted, *synced)]))
        for origin in unfollowed:
            unwanted += await self._db.call(documents.unfollow, origin.id)
        unwanted = list({document.id: document for document in unwanted}.values())
        await self.remove(unwanted)
        return unwanted

    def _importer(self, progress: Progress | None) -> "Importer":
        """Blocks at first, while the crawler's libraries load."""
        from core.knowledge.importer import Importer

        return Importer(self._deps, progress)


def pick(among: Sequence[Document], name: str) -> Document:
    """The one document that an id or a name means."""
    wanted = tidy_text(name).strip(" \"'`<>“”").casefold()
    by_name = [one for one in among if one.source.casefold() == wanted]
    by_id = [one for one in among if str(one.id) == wanted.removeprefix("#")]
    by_end = [one for one in among if one.source.casefold().endswith(f"/{wanted}")]
    matches = by_id or by_name or by_end
    if not matches:
        raise CorvidError(f"No document is called {name[:80]}. `docs list` shows them.")
    if len(matches) > 1:
        choices = ", ".join(f"#{one.id}" for one in matches[:_MAX_CHOICES])
        raise CorvidError(f"{len(matches)} documents have that name. Give a number: {choices}.")
    return matches[0]


def upload_name(name: str) -> str:
    return " ".join(tidy_text(name).split())[-_MAX_NAME_CHARACTERS:] or "untitled"


def check_collection(name: str | None) -> None:
    if name and not re.fullmatch(r"\w[\w.-]{0,39}", name):
        raise CorvidError("A set's name is one word of up to 40 letters, digits, dots or dashes.")
