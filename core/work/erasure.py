"""Erasing rows and their words, down to the bytes on disk."""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlmodel import Session

from core.base.batching import batches
from core.store import audit, derivations, erasure, evaluations
from core.store.audit import AuditEvent
from core.store.database import Database
from core.store.derivations import Eraser, kind_of
from core.store.erasure import Erased, Redaction
from core.text.erased_words import NO_WORDS
from core.work.queue import WorkQueue

_TURNS_A_TRANSACTION = 10
_NOUNS = {"case": "saved case", "document": "document"}


@dataclass(frozen=True)
class Preview:
    """What removing documents would take beside them. It quotes nothing."""

    readers: int  # turns that had them in a prompt
    others: Sequence[str]  # such as "saved case 3"

    def in_words(self) -> str:
        turns = f"{self.readers} stored exchange{'s' * (self.readers != 1)}"
        words = f"Its words go from {turns} that read it." if self.readers else ""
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
        documents = {ref for ref in refs if kind_of(ref) == "document"}

        def redact(session: Session, turns: Collection[str]) -> None:
            self._audited(session, erasure.redact_readers(session, turns, documents, self.erasers))

        # Thousands of turns may have read a document, and live ones wait behind a transaction.
        readers = await self._db.call(_readers, documents) if documents else []
        for turns in batches(readers, _TURNS_A_TRANSACTION):
            await self._db.call(redact, turns)
        gone = await self._db.call(self.apply, refs)
        await self.scrub()
        return gone.refs

    def apply(
        self, session: Session, refs: Collection[str], redaction: Redaction | None = None
    ) -> Erased:
        """`erase`, as part of a larger transaction. Call `scrub` once that is committed."""
        return self._audited(session, erasure.erase(session, refs, self.erasers, redaction), refs)

    def apply_edit(self, session: Session, message_ref: str, spared: Collection[str]) -> Erased:
        """Erase what came from a message's old text."""
        kinds = self._outlive_edits()
        gone = erasure.erase_old_text(session, message_ref, self.erasers, kinds, spared)
        return self._audited(session, gone)

    async def preview(self, documents: Collection[str]) -> Preview:
        """Erases them and rolls back, leaving out the turns that no saved case can rest on."""

        def try_out(session: Session) -> Preview:
            readers = _readers(session, documents)
            spared = set(readers) - evaluations.turns_near_cases(session)
            gone = erasure.erase(session, documents, {}, Redaction(NO_WORDS, spared=spared))
            session.rollback()
            others = sorted(ref.split(":", 1) for ref in gone.refs - set(documents))
            named = [f"{_NOUNS[kind]} {number}" for kind, number in others if kind in _NOUNS]
            return Preview(len(readers), named)

        return await self._db.call(try_out)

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


def _readers(session: Session, documents: Collection[str]) -> list[str]:
    return sorted(c for c in derivations.children_of(session, documents) if kind_of(c) == "turn")
