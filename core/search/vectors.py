"""One shelf's vectors in this process."""

from collections.abc import Hashable, Mapping, Set
from operator import itemgetter
from typing import TYPE_CHECKING

from core.base.batching import batches
from core.search.embeddings import Vectors, from_bytes

if TYPE_CHECKING:
    from qdrant_client import QdrantClient

# Comparing this few vectors directly takes less time than creating a collection for them.
SCAN_LIMIT = 256
_UPLOAD_SIZE = 256
_COLLECTION = "shelf"


class LocalVectors:
    """Vectors in groups, each of which a search mostly wants whole or not at all.

    The embedded client evaluates a filter in Python for every point, so groups take its place.
    """

    def __init__(self) -> None:
        self._groups: dict[Hashable, _Group] = {}

    def put(self, group: Hashable, embeddings: Mapping[int, bytes]) -> None:
        for name, other in self._groups.items():
            if name != group:
                other.drop(embeddings.keys())
        self._groups.setdefault(group, _Group()).put(embeddings)

    def drop(self, ids: Set[int]) -> None:
        for group in self._groups.values():
            group.drop(ids)

    def nearest(self, vector: Vectors, limit: int, wanted: Set[int]) -> dict[int, float]:
        """The `limit` most similar of the wanted rows."""
        best: list[tuple[int, float]] = []
        # Qdrant's time goes on building its results, so the largest group sets a bar for the rest.
        for group in sorted(self._groups.values(), key=lambda group: -len(group.ids)):
            unwanted = len(group.ids - wanted)
            if unwanted < len(group.ids):
                bar = best[-1][1] if len(best) == limit else None
                ranked = group.ranked(vector, limit + unwanted, bar)
                best += [pair for pair in ranked if pair[0] in wanted]
                best = sorted(best, key=itemgetter(1), reverse=True)[:limit]
        return dict(best)


class _Group:
    """A plain scan while the group is small, and an in-memory Qdrant collection from then on."""

    def __init__(self) -> None:
        self.ids: set[int] = set()
        self._few: dict[int, bytes] = {}
        self._qdrant: QdrantClient | None = None

    def put(self, embeddings: Mapping[int, bytes]) -> None:
        self.ids.update(embeddings)
        self._few.update(embeddings)
        if self._few and (self._qdrant or len(self._few) > SCAN_LIMIT):
            # In batches: the client turns each number into a Python object on the way.
            for ids in batches(list(self._few), _UPLOAD_SIZE):
                vectors = from_bytes([self._few.pop(row_id) for row_id in ids])
                self._qdrant = self._qdrant or _new_collection(vectors.shape[1])
                self._qdrant.upload_collection(_COLLECTION, vectors, ids=ids)

    def drop(self, ids: Set[int]) -> None:
        held = self.ids & ids
        self.ids -= held
        for row_id in held:
            self._few.pop(row_id, None)
        if self._qdrant and held:
            self._qdrant.delete(_COLLECTION, list(held))

    def ranked(self, vector: Vectors, limit: int, bar: float | None) -> list[tuple[int, float]]:
        """Similarities of at least the best `limit` that reach `bar`."""
        if self._qdrant:
            reply = self._qdrant.query_points(
                _COLLECTION, vector, limit=limit, score_threshold=bar, with_payload=False
            )
            return [(int(point.id), point.score) for point in reply.points]
        scores = from_bytes(list(self._few.values())) @ vector
        return list(zip(self._few, scores.tolist(), strict=True))


def _new_collection(dimensions: int) -> "QdrantClient":
    from qdrant_client import QdrantClient, models

    client = QdrantClient(":memory:")
    # The vectors have unit length, so their dot product is their cosine.
    shape = models.VectorParams(size=dimensions, distance=models.Distance.DOT)
    client.create_collection(_COLLECTION, vectors_config=shape)
    return client
