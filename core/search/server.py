"""Vectors on a Qdrant server: one collection a model, with each shelf as a tenant.

The server gets ids and vectors, never text. SQL records how far it has got, so that any process
can bring it up to date.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress

from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse
from sqlalchemy.exc import IntegrityError

from core.base.batching import batches
from core.base.errors import CorvidError
from core.search.embeddings import Embedder, Vectors, from_bytes
from core.store import indexing
from core.store.database import Database
from core.store.indexing import CORPORA, Corpus

_PREFIX = "corvid-"
_TENANT = "shelf"
_TIMEOUT_SECONDS = 3
_UPLOAD_SIZE = 128
_PAGE_SIZE = 5000


class QdrantAway(CorvidError):
    """The Qdrant server did not answer, or refused."""


class ServerVectors:
    """Every method blocks, and raises `QdrantAway`."""

    def __init__(self, url: str, api_key: str | None, db: Database, embedder: Embedder) -> None:
        self._client = QdrantClient(
            url=url, api_key=api_key, timeout=_TIMEOUT_SECONDS, check_compatibility=False
        )
        self._db = db
        self._embedder = embedder
        self._collection = _PREFIX + re.sub(r"[^\w.]+", "-", embedder.name)
        self._prepared = False

    def nearest(
        self, corpus: Corpus, shelf: str, vector: Vectors, limit: int, excluded: Collection[int]
    ) -> dict[int, float]:
        only = _on_shelf(corpus, shelf)
        if excluded:
            points = [_point_id(corpus, row_id) for row_id in excluded]
            only.must_not = [models.HasIdCondition(has_id=list(points))]
        with self._reaching():
            reply = self._client.query_points(
                self._collection, vector, query_filter=only, limit=limit, with_payload=False
            )
        return {_row_id(point.id): point.score for point in reply.points}

    def catch_up(self, corpus: Corpus, shelf: str, revision: int) -> None:
        """Send what changed on a shelf, and delete what was erased from it."""
        key, model = corpus.key(shelf), self._embedder.name
        with self._reaching():
            mark = self._db.run(indexing.mark_of, self._collection, key)
            if mark >= revision:
                return
            changed = self._db.run(indexing.embeddings_since, corpus, shelf, mark, model)
            self._upload(corpus, shelf, changed)
            self._reconcile(corpus, shelf)
        # Two workers may mark a new shelf at once, and either mark will do.
        with suppress(IntegrityError):
            self._db.run(indexing.set_mark, self._collection, key, revision)

    def catch_up_all(self) -> int:
        """Return how many shelves were behind."""
        self.ping()
        behind = [
            (corpus, shelf, revision)
            for corpus in CORPORA
            for shelf, revision in self._db.run(
                indexing.shelves_behind, corpus, self._collection
            ).items()
        ]
        for corpus, shelf, revision in behind:
            self.catch_up(corpus, shelf, revision)
        return len(behind)

    def ping(self) -> None:
        """Check that the server answers, and create the collection if it has lost it."""
        self._prepared = False
        with self._reaching():
            pass

    def discard(self) -> None:
        """Delete Corvid's collections: those of earlier models would keep erased rows for ever."""
        with self._reaching():
            for collection in self._client.get_collections().collections:
                if collection.name.startswith(_PREFIX):
                    self._client.delete_collection(collection.name)
        self._prepared = False

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            if not self._prepared:
                self._prepare()
                self._prepared = True
            yield
        except (ApiException, QdrantException, ValueError) as error:
            self._prepared = False
            status = error.status_code if isinstance(error, UnexpectedResponse) else None
            problem = f"answered {status}" if status else "did not answer"
            raise QdrantAway(f"The Qdrant server at CORVID_QDRANT_URL {problem}.") from error

    def _prepare(self) -> None:
        if self._client.collection_exists(self._collection):
            return
        dimensions = self._embedder.embed_sync(["."]).shape[1]
        self._db.run(indexing.clear_marks, self._collection)
        self._client.create_collection(
            self._collection,
            vectors_config=models.VectorParams(size=dimensions, distance=models.Distance.DOT),
            # Every search names its tenant, so a graph across tenants would never be used.
            hnsw_config=models.HnswConfigDiff(m=0, payload_m=16),
        )
        tenant = models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD, is_tenant=True)
        self._client.create_payload_index(self._collection, _TENANT, tenant)

    def _upload(self, corpus: Corpus, shelf: str, embeddings: Mapping[int, bytes]) -> None:
        for ids in batches(list(embeddings), _UPLOAD_SIZE):
            batch = models.Batch(
                ids=[_point_id(corpus, row_id) for row_id in ids],
                vectors=from_bytes([embeddings[row_id] for row_id in ids]).tolist(),
                payloads=[{_TENANT: corpus.key(shelf)} for _ in ids],
            )
            self._client.upsert(self._collection, batch)

    def _reconcile(self, corpus: Corpus, shelf: str) -> None:
        model = self._embedder.name
        count = self._client.count(self._collection, _on_shelf(corpus, shelf)).count
        if count == len(self._db.run(indexing.row_ids, corpus, shelf, model)):
            return
        # The server is read first, so a point that another worker adds now is not taken as erased.
        held = set(self._held(corpus, shelf))
        wanted = self._db.run(indexing.row_ids, corpus, shelf, model)
        if erased := [_point_id(corpus, row_id) for row_id in held - wanted]:
            self._client.delete(self._collection, list(erased))
        if wanted - held:
            stored = self._db.run(indexing.embeddings_since, corpus, shelf, 0, model)
            self._upload(corpus, shelf, {key: stored[key] for key in stored.keys() - held})

    def _held(self, corpus: Corpus, shelf: str) -> Iterator[int]:
        only, offset = _on_shelf(corpus, shelf), None
        while True:
            points, offset = self._client.scroll(
                self._collection, only, limit=_PAGE_SIZE, offset=offset, with_payload=False
            )
            yield from (_row_id(point.id) for point in points)
            if offset is None:
                return


def _on_shelf(corpus: Corpus, shelf: str) -> models.Filter:
    match = models.MatchValue(value=corpus.key(shelf))
    return models.Filter(must=[models.FieldCondition(key=_TENANT, match=match)])


def _point_id(corpus: Corpus, row_id: int) -> int:
    """Memories and chunks are numbered apart, and share the collection."""
    return row_id * len(CORPORA) + CORPORA.index(corpus)


def _row_id(point_id: models.ExtendedPointId) -> int:
    return int(point_id) // len(CORPORA)
