"""Which chunks there are, in 24 bytes each, so that a search can apply its scope in memory."""

import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray
from sqlmodel import Session

from core.search.filters import Filter
from core.search.keywords import Flags
from core.search.vectors import Ids, among
from core.store import chunks, indexing, revisions
from core.store.database import Database
from core.store.indexing import DOCUMENTS

Numbers = NDArray[np.int32]


@dataclass(frozen=True)
class Listing:
    """Chunks in the order of their ids, which is also their order within a document."""

    ids: Ids
    audiences: Numbers  # as the catalog numbers them
    documents: Numbers
    pages: Numbers  # 0 for none
    lengths: Numbers

    def __len__(self) -> int:
        return len(self.ids)

    def columns(self) -> list[NDArray[np.signedinteger]]:
        return [getattr(self, one.name) for one in fields(self)]

    def pick(self, rows: Flags | NDArray[np.intp]) -> "Listing":
        return Listing(*(column[rows] for column in self.columns()))

    def rows_of(self, ids: NDArray[np.int64]) -> NDArray[np.intp]:
        """Where these chunks are. Those that are not listed are left out."""
        rows = self.ids.searchsorted(ids)
        found: NDArray[np.intp] = rows[self.ids.take(rows, mode="clip") == ids]
        return found


@dataclass(frozen=True)
class Searchable:
    """The chunks that one search may see. No other has any bearing on its results."""

    chunks: Listing
    audiences: dict[str, int]  # each with its revision


class Catalog:
    """Follows SQL by each audience's revision. Safe across threads."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._listing = Listing(np.zeros(0, np.int64), *(np.zeros(0, np.int32) for _ in range(4)))
        self._numbers: dict[str, int] = {}
        self._marks: dict[str, int] = {}
        self._lock = threading.Lock()

    def searchable(
        self, audiences: Collection[str], collections: Collection[str], only: Filter
    ) -> Searchable | None:
        """None if there is nothing, which for empty audiences costs one small query. Blocks."""
        keys = {
            name: DOCUMENTS.key(name)
            for name in audiences
            if not only.audiences or name in only.audiences
        }
        current = self._db.run(revisions.current, list(keys.values()))
        wanted = {name: current[key] for name, key in keys.items() if current[key]}
        if not wanted:
            return None
        with self._lock:
            if behind := [name for name in wanted if self._marks.get(name, 0) < wanted[name]]:
                self._listing = self._db.run(self._refreshed, behind)
                self._marks |= {name: wanted[name] for name in behind}
            listing, is_allowed = self._listing, self._of_audiences(self._listing, wanted)
        is_allowed &= self._db.run(_narrowed, listing, wanted, collections, only)
        if not is_allowed.any():
            return None
        return Searchable(listing if is_allowed.all() else listing.pick(is_allowed), wanted)

    def _of_audiences(self, listing: Listing, names: Collection[str]) -> Flags:
        is_named = np.zeros(len(self._numbers), bool)
        is_named[[self._numbers[name] for name in names]] = True
        return is_named[listing.audiences]

    def _refreshed(self, session: Session, names: Collection[str]) -> Listing:
        changes = [self._changes(session, name) for name in names]
        changed = np.sort(np.concatenate([one.ids for one in changes]))
        parts = [self._listing.pick(~among(self._listing.ids, changed)), *changes]
        listing = Listing(*map(np.concatenate, zip(*map(Listing.columns, parts), strict=True)))
        counts = np.bincount(listing.audiences, minlength=len(self._numbers))
        is_kept = np.ones(len(listing), bool)
        for name in self._marks.keys() & names:
            # Ids are never reused, so equal counts mean that nothing was deleted.
            if counts[self._numbers[name]] != indexing.row_count(session, DOCUMENTS, name):
                present = numbers(chunks.in_period(session, [name], None, None))
                rows = np.flatnonzero(listing.audiences == self._numbers[name])
                is_kept[rows] = np.isin(listing.ids[rows], present)
        kept = np.flatnonzero(is_kept)
        return listing.pick(kept[np.argsort(listing.ids[kept], kind="stable")])

    def _changes(self, session: Session, name: str) -> Listing:
        ids, *others = map(numbers, chunks.listed_since(session, name, self._marks.get(name, 0)))
        audience = np.full(len(ids), self._numbers.setdefault(name, len(self._numbers)), np.int32)
        return Listing(ids, audience, *(column.astype(np.int32) for column in others))


def numbers(joined: str) -> NDArray[np.int64]:
    return np.fromstring(joined, np.int64, sep=",")


def _narrowed(
    session: Session,
    listing: Listing,
    audiences: Mapping[str, int],
    collections: Collection[str],
    only: Filter,
) -> Flags:
    is_kept = np.ones(len(listing), bool)
    if only.documents:
        is_kept &= np.isin(listing.documents, list(only.documents))
    if only.kinds:
        is_kept &= np.isin(
            listing.documents, numbers(chunks.documents_of_kinds(session, only.kinds))
        )
    if collections:
        is_kept &= np.isin(
            listing.documents, numbers(chunks.documents_in_sets(session, collections))
        )
    if only.since or only.until:
        dated = chunks.in_period(session, list(audiences), only.since, only.until)
        is_kept &= np.isin(listing.ids, numbers(dated))
    return is_kept
