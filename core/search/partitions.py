"""A bounded cache of what ranking needs to know about rows, which follows SQL by revision.

A partition holds one owner's memories, without their text.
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
# A small partition loads again in a few milliseconds, so a crowd of them is worth less room.
_SMALL_PARTITION_ROWS, _MAX_ROWS_IN_SMALL_PARTITIONS = 200, 3_000
_ROWS_PER_PARTITION = 5  # what an empty partition weighs


@dataclass(frozen=True)
class Source(Generic[Entry]):
    """How a corpus's rows become entries."""

    corpus: Corpus
    changed_since: Callable[[Session, str, int], list[Any]]  # a partition's rows, each with an `id`
    describe: Callable[[Any], Entry]


@dataclass(eq=False)
class Partition(Generic[Entry]):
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


class PartitionCache(Generic[Entry]):
    """The most recently searched partitions of one source. Safe across threads."""

    def __init__(self, db: Database, source: Source[Entry]) -> None:
        self._db = db
        self._source = source
        self._cached: OrderedDict[str, Partition[Entry]] = OrderedDict()
        self._lock = threading.Lock()

    def open(self, names: Collection[str]) -> list[Partition[Entry]]:
        """Those of these partitions that hold anything, as SQL has them now."""
        keys = {name: self._source.corpus.key(name) for name in sorted(names)}
        current = self._db.run(revisions.current, list(keys.values()))
        partitions = [
            self._fresh(name, current[key]) for name, key in keys.items() if current.get(key)
        ]
        if partitions:
            self._evict(keep=names)
        return [partition for partition in partitions if partition.entries]

    def _fresh(self, name: str, revision: int) -> Partition[Entry]:
        with self._lock:
            partition = self._cached.pop(name, None) or Partition(self._source.corpus, name)
            self._cached[name] = partition
        with partition.lock:
            if partition.revision < revision:
                self._refresh(partition)
                partition.revision = revision
        return partition

    def _refresh(self, partition: Partition[Entry]) -> None:
        rows, gone = self._db.run(self._changes, partition)
        entries = partition.entries | {row.id: self._source.describe(row) for row in rows}
        for row_id in gone:
            del entries[row_id]
        partition.entries = entries

    def _changes(self, session: Session, partition: Partition[Entry]) -> tuple[list[Any], set[int]]:
        corpus, name, since = partition.corpus, partition.name, partition.revision
        rows = self._source.changed_since(session, name, since)
        # Ids are never reused, so equal counts mean that nothing was deleted.
        known = partition.entries.keys() | {row.id for row in rows}
        if not since or indexing.row_count(session, corpus, name) == len(known):
            return rows, set()
        return rows, known - indexing.row_ids(session, corpus, name)

    def _evict(self, keep: Collection[str]) -> None:
        with self._lock:
            small = [
                one for one in self._cached.values() if len(one.entries) <= _SMALL_PARTITION_ROWS
            ]
            self._trim(small, _MAX_ROWS_IN_SMALL_PARTITIONS, keep)
            self._trim(list(self._cached.values()), _MAX_ROWS, keep)

    def _trim(
        self, oldest_first: list[Partition[Entry]], max_rows: int, keep: Collection[str]
    ) -> None:
        excess = sum(map(_weight, oldest_first)) - max_rows
        for partition in oldest_first:
            if excess <= 0:
                break
            if partition.name not in keep:
                excess -= _weight(self._cached.pop(partition.name))


def _weight(partition: Partition[Any]) -> int:
    return len(partition.entries) + _ROWS_PER_PARTITION
