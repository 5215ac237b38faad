"""Erasing rows and their words, down to the bytes on disk."""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlmodel import Session

from core.store import audit, erasure
from core.store.audit import AuditEvent
from core.store.database import Database
from core.store.derivations import Eraser, kind_of
from core.store.erasure import Erased, Excision
from core.work.queue import WorkQueue

_NOUNS = {"case": "saved case", "reminder": "reminder", "document": "document"}


@dataclass(frozen=True)
class Preview:
    """What erasing some rows would take beside them. It quotes nothing."""

    replies: int  # that would lose its words
    others: Sequence[str]  # such as "saved case 3"

    def in_words(self) -> str:
        replies = f"{self.replies} stored {'reply' if self.replies == 1 else 'replies'}"
        words = f"Its words go from {replies}." if self.replies else ""
        others = f"This also erases: {', '.join(self.others)}." if self.others else ""
        return f"{words} {others}".strip()


class Erasure:
    def __init__(
        self,
        db: Database,
        work: WorkQueue,
        erasers: Callable[[], Mapping[str, Eraser]],
        outlive_edits: Callable[[], Collection[str]],
    ) -> None:
        self._db = db
        self._work = work
        self._list_erasers = erasers
        self._outlive_edits = outlive_edits

    @cached_property
    def erasers(self) -> Mapping[str, Eraser]:
        return self._list_erasers()

    async def erase(self, refs: Collection[str]) -> set[str]:
        """Returns the refs of all that went."""
        gone = await self._db.call(self.apply, refs)
        await self.scrub()
        return gone.refs

    def apply(
        self, session: Session, refs: Collection[str], excision: Excision | None = None
    ) -> Erased:
        """`erase`, as part of a larger transaction. Call `scrub` once that is committed."""
        return self._audited(session, erasure.erase(session, refs, self.erasers, excision), refs)

    def apply_edit(self, session: Session, message_ref: str, spared: Collection[str]) -> Erased:
        """Erase what came from a message's old text."""
        kinds = self._outlive_edits()
        gone = erasure.erase_old_text(session, message_ref, self.erasers, kinds, spared)
        return self._audited(session, gone)

    async def preview(self, refs: Collection[str]) -> Preview:
        def try_out(session: Session) -> Erased:
            gone = erasure.erase(session, refs, {})
            session.rollback()
            return gone

        gone = await self._db.call(try_out)
        others = sorted(ref.split(":", 1) for ref in gone.refs - set(refs))
        return Preview(
            sum(kind_of(ref) == "turn" for ref in gone.refs | gone.rewritten),
            [f"{_NOUNS[kind]} {number}" for kind, number in others if kind in _NOUNS],
        )

    def _audited(self, session: Session, gone: Erased, named: Collection[str] = ()) -> Erased:
        """An admin who misses a saved case can see why it went."""
        now = self._work.clock.now()
        for ref in sorted(ref for ref in gone.refs - set(named) if kind_of(ref) == "case"):
            audit.record(
                session, AuditEvent(at=now, action="case_erased", actor="erasure", subject=ref)
            )
        return gone

    async def scrub(self) -> None:
        """Clear deleted text from the database's files, now or as soon as no reader holds them."""
        if not await asyncio.to_thread(self._db.scrub):
            await self._work.enqueue("scrub", {})
