"""One shelf's vectors in this process."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from core.search.embeddings import Vectors, batches, from_bytes

if TYPE_CHECKING:
    from qdrant_client import QdrantClient

# Comparing this few vectors directly takes less time than creating a collection for them.
SCAN_LIMIT = 256
_UPLOAD_SIZE = 256
_COLLECTION = "shelf"


class LocalVectors:
    """A plain scan while the shelf is small, and an in-memory Qdrant collection from then on."""

    def __init__(self) -> None:
        self._few: dict[int, bytes] = {}
        self._qdrant: QdrantClient | None = None

    def put(self, embeddings: Mapping[int, bytes]) -> None:
        self._few.update(embeddings)
        if self._few and (self._qdrant or len(self._few) > SCAN_LIMIT):
            # In batches: the client turns each number into a Python object on the way.
            for ids in batches(list(self._few), _UPLOAD_SIZE):
                vectors = from_bytes([self._few.pop(row_id) for row_id in ids])
                self._qdrant = self._qdrant or _new_collection(vectors.shape[1])
                self._qdrant.upload_collection(_COLLECTION, vectors, ids=ids)

    def drop(self, ids: Collection[int]) -> None:
        for row_id in ids:
            self._few.pop(row_id, None)
        if self._qdrant and ids:
            self._qdrant.delete(_COLLECTION, list(ids))

    def nearest(self, vector: Vectors, limit: int, excluded: Collection[int]) -> dict[int, float]:
        """The `limit` most similar rows that are not excluded, best first."""
        # The embedded client evaluates a filter in Python for every point, which is several
        # times slower than asking for as many more points as may have to be left out.
        found = self._ranked(vector, limit + len(excluded))
        return dict([(row_id, score) for row_id, score in found if row_id not in excluded][:limit])

    def _ranked(self, vector: Vectors, limit: int) -> list[tuple[int, float]]:
        if self._qdrant:
            reply = self._qdrant.query_points(_COLLECTION, vector, limit=limit, with_payload=False)
            return [(int(point.id), point.score) for point in reply.points]
        if not self._few:
            return []
        scores = from_bytes(list(self._few.values())) @ vector
        return sorted(zip(self._few, scores.tolist(), strict=True), key=lambda pair: -pair[1])


def _new_collection(dimensions: int) -> "QdrantClient":
    from qdrant_client import QdrantClient, models

    client = QdrantClient(":memory:")
    # The vectors have unit length, so their dot product is their cosine.
    shape = models.VectorParams(size=dimensions, distance=models.Distance.DOT)
    client.create_collection(_COLLECTION, vectors_config=shape)
    return client
