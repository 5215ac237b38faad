"""Nearest vectors in this process: from its own Qdrant, and from SQL for what that still lacks.

A search never waits for the copy. It reads the rows that changed since the copy was made, and a
thread brings the copy up to date afterwards.
"""

import logging
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from sqlmodel import Session

from core.base.batching import batches, sql_batches
from core.base.errors import CorvidError
from core.search.embeddings import Vectors, from_bytes
from core.search.vectors import Ids, among, best, nearest_among, point_of
from core.store import indexing, revisions
from core.store.database import Database
from core.store.indexing import MEMORIES, Corpus

if TYPE_CHECKING:
    from core.search.shard import Shard

logger = logging.getLogger(__name__)

SCAN_LIMIT = 256  # so few rows are read from SQL as quickly, and are never copied
_BATCH_ROWS = 128
_PAUSE_SECONDS = 0.002  # between batches, so that turns get the GIL
_FOLLOW_SECONDS = 60  # how soon an erased vector leaves a process in which nobody searches
_MOST_MEMORIES = 200_000  # unlike chunks, they grow with the number of people
_NO_IDS: Ids = np.zeros(0, np.int64)

_PartitionKey = tuple[Corpus, str]


@dataclass
class _Copy:
    """Only the following thread changes it."""

    shard: "Shard | None" = None
    marks: dict[_PartitionKey, int] = field(default_factory=dict)  # the revision that it has whole
    held: dict[_PartitionKey, Ids] = field(default_factory=dict)
    erased: int = 0  # points whose room the engine does not reuse


class EmbeddedVectors:
    def __init__(self, db: Database, model: str) -> None:
        self._was_short_of_room = False
        self._db = db
        self._model = model
        self._copy = _Copy()
        self._followed: set[_PartitionKey] = set()
        self._copying = threading.Lock()
        self._starting = threading.Lock()
        self._wake, self._closed = threading.Event(), threading.Event()
        self._thread: threading.Thread | None = None

    def nearest(
        self,
        corpus: Corpus,
        partitions: Mapping[str, int],
        wanted: Ids,
        vector: Vectors,
        limit: int,
    ) -> dict[int, float]:
        """Blocks."""
        if len(wanted) <= SCAN_LIMIT:
            stored = self._db.run(indexing.embeddings_of, corpus, wanted.tolist(), self._model)
            return _scan(stored, vector, limit)
        copy = self._copy
        marks = {name: copy.marks.get((corpus, name), 0) for name in partitions}
        found: dict[int, float] = {}
        if behind := {name: mark for name, mark in marks.items() if mark < partitions[name]}:
            found, rest = self._db.run(self._scan_changes, corpus, behind, wanted, vector, limit)
            self._follow({(corpus, name) for name in behind})
            if len(wanted) - len(rest) > _BATCH_ROWS:  # fewer can wait for the thread's own round
                self._wake.set()
            wanted = rest
        if copy.shard and len(wanted):
            found |= nearest_among(partial(copy.shard.top, vector), corpus, wanted, limit)
        return best(found.items(), limit)

    def catch_up(self) -> None:
        """Bring the copy of every partition that was searched up to date. Blocks."""
        from core.search.shard import NoRoom

        with self._copying:
            self._drop_if_bloated()
            keys = {partition: partition[0].key(partition[1]) for partition in self._followed}
            current: dict[str, int] = {}
            for some in sql_batches(keys.values()):
                current |= self._db.run(revisions.current, some)
            marks = self._copy.marks
            behind = [one for one, key in keys.items() if marks.get(one, 0) < current[key]]
            # Every removal comes first, since a row may have moved from one partition to another.
            for partition in behind:
                self._remove_erased(partition)
            try:
                for partition in behind:
                    if self._add_changed(partition):
                        marks[partition] = current[keys[partition]]
            except NoRoom:
                if not self._was_short_of_room:
                    logger.warning("/dev/shm is full or missing, so searches are slower.")
                self._was_short_of_room = True

    def close(self) -> None:
        self._closed.set()
        self._wake.set()
        if self._thread:
            self._thread.join()
        if self._copy.shard:
            self._copy.shard.close()
        self._copy = _Copy()

    def _scan_changes(
        self,
        session: Session,
        corpus: Corpus,
        marks: Mapping[str, int],
        wanted: Ids,
        vector: Vectors,
        limit: int,
    ) -> tuple[dict[int, float], Ids]:
        """The nearest of the rows that changed since their marks, and the other wanted rows."""
        found: dict[int, float] = {}
        is_unchanged = np.ones(len(wanted), bool)
        for name, mark in marks.items():
            for page in indexing.embeddings_since(session, corpus, name, mark, self._model):
                ids = np.fromiter(page, np.int64)
                ids = ids[among(ids, wanted)]
                is_unchanged[wanted.searchsorted(ids)] = False
                stored = {key: embedding for key in ids.tolist() if (embedding := page[key])}
                found |= _scan(stored, vector, limit)
        return best(found.items(), limit), wanted[is_unchanged]

    def _follow(self, partitions: set[_PartitionKey]) -> None:
        with self._starting:
            self._followed = self._followed | partitions  # replaced, since the thread iterates it
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="vectors", daemon=True)
                self._thread.start()

    def _run(self) -> None:
        while not self._closed.is_set():
            self._wake.clear()
            try:
                self.catch_up()
            except CorvidError as error:
                logger.warning("The index is behind, so searches are slower. %s", error)
            if not self._closed.is_set():
                self._wake.wait(_FOLLOW_SECONDS)

    def _drop_if_bloated(self) -> None:
        """The copy is then made afresh, of the partitions that are searched from now on."""
        held = self._copy.held
        memories = sum(len(ids) for (corpus, _), ids in held.items() if corpus is MEMORIES)
        is_mostly_erased = self._copy.erased > max(SCAN_LIMIT, sum(map(len, held.values())))
        if is_mostly_erased or memories > _MOST_MEMORIES:
            with self._starting:
                self._copy, self._followed = _Copy(), set()

    def _remove_erased(self, partition: _PartitionKey) -> None:
        if len(held := self._copy.held.get(partition, _NO_IDS)):
            embedded = self._db.run(indexing.row_ids, *partition, self._model)
            is_kept = np.isin(held, np.fromiter(embedded, np.int64))
            for ids in batches(held[~is_kept].tolist(), _BATCH_ROWS):
                assert self._copy.shard
                self._copy.shard.erase([point_of(partition[0], row_id) for row_id in ids])
                self._copy.erased += len(ids)
            self._copy.held[partition] = held[is_kept]

    def _add_changed(self, partition: _PartitionKey) -> bool:
        """False if the process is closing, and so it was left half done."""
        from core.search.shard import Shard

        copy, corpus = self._copy, partition[0]
        changed = self._db.run(indexing.ids_since, *partition, copy.marks.get(partition, 0))
        added: list[int] = []
        try:
            for ids in batches(changed, _BATCH_ROWS):
                if self._closed.wait(_PAUSE_SECONDS):
                    return False
                if stored := self._db.run(indexing.embeddings_of, corpus, ids, self._model):
                    vectors = from_bytes(list(stored.values()))
                    copy.shard = copy.shard or Shard(vectors.shape[1])
                    copy.shard.put([point_of(corpus, row_id) for row_id in stored], vectors)
                    added += stored
        finally:
            copy.held[partition] = np.union1d(
                copy.held.get(partition, _NO_IDS), np.array(added, np.int64)
            )
        return True


def _scan(stored: Mapping[int, bytes], vector: Vectors, limit: int) -> dict[int, float]:
    if not stored:
        return {}
    ids, scores = list(stored), from_bytes(list(stored.values())) @ vector
    return {ids[row]: float(scores[row]) for row in np.argsort(-scores)[:limit].tolist()}
