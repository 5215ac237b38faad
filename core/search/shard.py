"""A shard of Qdrant's embedded engine that never reaches a disk.

The engine needs a folder, which it can neither encrypt nor share with another process. So each
process gives it a folder of its own in shared memory.
"""

import fcntl
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import qdrant_edge as edge

from core.search.embeddings import Vectors

SHARED_MEMORY = Path("/dev/shm")
_PREFIX = "corvid-vectors-"
# A write to a full shared memory is no error that can be caught: it kills the process.
_SPARE_BYTES = 16 * 2**20


class NoRoom(Exception):
    """Shared memory is full, or this system has none."""


class Shard:
    """Safe across threads. A call holds the GIL, so writes must come in small batches."""

    def __init__(self, dimensions: int) -> None:
        _check_room()
        self._dimensions = dimensions
        self._lock = threading.Lock()
        self._folder, held = _new_folder()
        # One byte a number: half the memory and time of two, and off by about 0.001.
        shape = edge.EdgeVectorParams(
            dimensions, edge.Distance.Dot, datatype=edge.VectorStorageDatatype.Turbo8
        )
        config = edge.EdgeConfig(vectors=shape, wal_enabled=False, max_search_threads=1)
        self._engine = edge.EdgeShard.create(str(self._folder), config)
        self._remove = weakref.finalize(self, _remove, self._engine, self._folder, held, self._lock)

    def put(self, points: Sequence[int], vectors: Vectors) -> None:
        _check_room()
        rows = zip(points, vectors.tolist(), strict=True)
        self._update(edge.UpdateOperation.upsert_points([edge.Point(*row) for row in rows]))

    def erase(self, points: Sequence[int]) -> None:
        """The engine only marks a point as deleted, so its vector is overwritten first."""
        blank = [0.0] * self._dimensions
        blanked = [edge.Point(point, blank) for point in points]
        self._update(edge.UpdateOperation.upsert_points(blanked, None, edge.UpdateMode.UpdateOnly))
        self._update(edge.UpdateOperation.delete_points(list(points)))

    def top(self, vector: Vectors, count: int, among: list[int] | None) -> list[tuple[int, float]]:
        only = None if among is None else edge.Filter(must=[edge.HasIdCondition(set(among))])
        request = edge.SearchRequest(edge.Query.Nearest(vector.tolist()), count, filter=only)
        with self._lock:
            return [(int(point.id), point.score) for point in self._engine.search(request)]

    def close(self) -> None:
        """Also happens when the last reference goes, and at exit."""
        self._remove()

    def _update(self, operation: edge.UpdateOperation) -> None:
        with self._lock:
            self._engine.update(operation)


def _check_room() -> None:
    if (
        not os.access(SHARED_MEMORY, os.W_OK)
        or shutil.disk_usage(SHARED_MEMORY).free < _SPARE_BYTES
    ):
        raise NoRoom


def _new_folder() -> tuple[Path, int]:
    """A folder, and the handle whose lock tells other processes that it is in use."""
    _remove_abandoned()
    draft = Path(tempfile.mkdtemp(prefix=f".{_PREFIX}", dir=SHARED_MEMORY))
    held = os.open(draft, os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_EX)
    return draft.rename(draft.with_name(draft.name.lstrip("."))), held


def _remove_abandoned() -> None:
    """The folders of processes that were killed."""
    for folder in SHARED_MEMORY.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)
            finally:
                os.close(handle)


def _remove(engine: edge.EdgeShard, folder: Path, held: int, lock: threading.Lock) -> None:
    try:
        with lock:
            engine.close()
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os.close(held)
