"""A bounded cache of what ranking needs to know about rows, which follows SQL by revision.

A shelf holds one owner's memories, without their text.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from sqlmodel import Session

from core.store import indexing, revisions
from core.store.database import Database
from core.store.indexing import Corpus

Entry = TypeVar("Entry")
View = TypeVar("View")

_MAX_ROWS = 12_000
# A small shelf loads again in a few milliseconds, so a crowd of them is worth less room.
_SMALL_SHELF_ROWS, _MAX_ROWS_ON_SMALL_SHELVES = 200, 3_000
_ROWS_PER_SHELF = 5  # what an empty shelf weighs


@dataclass(frozen=True)
class Source(Generic[Entry]):
    """How a corpus's rows become entries."""

    corpus: Corpus
    changed_since: Callable[[Session, str, int], list[Any]]  # a shelf's rows, each with an `id`
    describe: Callable[[Any], Entry]


@dataclass(eq=False)
class Shelf(Generic[Entry]):
    corpus: Corpus
    name: str
    revision: int = 0
    entries: dict[int, Entry] = field(default_factory=dict)  # replaced whole, never changed
    lock: threading.Lock = field(default_factory=threading.Lock)
    _view: tuple[Hashable, Any] | None = None

    def view(self, key: Hashable, build: Callable[[], View]) -> View:
        """Something built from the entries, kept until they or `key` change."""
        key, latest = (self.revision, key), self._view
        if latest is None or latest[0] != key:
            latest = self._view = (key, build())
        view: View = latest[1]
        return view


class Shelves(Generic[Entry]):
    """The most recently searched shelves of one source. Safe across threads."""

    def __init__(self, db: Database, source: Source[Entry]) -> None:
        self._db = db
        self._source = source
        self._cached: OrderedDict[str, Shelf[Entry]] = OrderedDict()
        self._lock = threading.Lock()

    def open(self, names: Collection[str]) -> list[Shelf[Entry]]:
        """Those of these shelves that hold anything, as SQL has them now."""
        keys = {name: self._source.corpus.key(name) for name in sorted(names)}
        current = self._db.run(revisions.current, list(keys.values()))
        shelves = [
            self._fresh(name, current[key]) for name, key in keys.items() if current.get(key)
        ]
        if shelves:
            self._evict(keep=names)
        return [shelf for shelf in shelves if shelf.entries]

    def _fresh(self, name: str, revision: int) -> Shelf[Entry]:
        with self._lock:
            shelf = self._cached.pop(name, None) or Shelf(self._source.corpus, name)
            self._cached[name] = shelf
        with shelf.lock:
            if shelf.revision < revision:
                self._refresh(shelf)
                shelf.revision = revision
        return shelf

    def _refresh(self, shelf: Shelf[Entry]) -> None:
        rows, gone = self._db.run(self._changes, shelf)
        entries = shelf.entries | {row.id: self._source.describe(row) for row in rows}
        for row_id in gone:
            del entries[row_id]
        shelf.entries = entries

    def _changes(self, session: Session, shelf: Shelf[Entry]) -> tuple[list[Any], set[int]]:
        corpus, name, since = shelf.corpus, shelf.name, shelf.revision
        rows = self._source.changed_since(session, name, since)
        # Ids are never reused, so equal counts mean that nothing was deleted.
        known = shelf.entries.keys() | {row.id for row in rows}
        if not since or indexing.row_count(session, corpus, name) == len(known):
            return rows, set()
        return rows, known - indexing.row_ids(session, corpus, name)

    def _evict(self, keep: Collection[str]) -> None:
        with self._lock:
            small = [one for one in self._cached.values() if len(one.entries) <= _SMALL_SHELF_ROWS]
            self._trim(small, _MAX_ROWS_ON_SMALL_SHELVES, keep)
            self._trim(list(self._cached.values()), _MAX_ROWS, keep)

    def _trim(self, oldest_first: list[Shelf[Entry]], max_rows: int, keep: Collection[str]) -> None:
        excess = sum(map(_weight, oldest_first)) - max_rows
        for shelf in oldest_first:
            if excess <= 0:
                break
            if shelf.name not in keep:
                excess -= _weight(self._cached.pop(shelf.name))


def _weight(shelf: Shelf[Any]) -> int:
    return len(shelf.entries) + _ROWS_PER_SHELF
