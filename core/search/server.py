"""Vectors on a Qdrant server: one collection a model, with each partition as a tenant.

The server gets ids and vectors, never text. SQL records how far it has got, so that any process
can bring it up to date.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse
from sqlalchemy.exc import IntegrityError

from core.base.batching import batches
from core.base.errors import CorvidError
from core.search.embeddings import Embedder, Vectors, from_bytes
from core.search.vectors import Ids, nearest_among, point_of, row_of
from core.store import indexing
from core.store.database import Database
from core.store.indexing import CORPORA, Corpus

_PREFIX = "corvid-"
_TENANT = "shelf"  # the name that the points on servers already have
_PLAIN_PORT = 6333
_TIMEOUT_SECONDS = 3
_UPLOAD_SIZE = 128
_PAGE_SIZE = 5000


class QdrantAway(CorvidError):
    """The Qdrant server did not answer, or refused."""


class ServerVectors:
    """Every method blocks, and raises `QdrantAway`."""

    def __init__(self, url: str, api_key: str | None, db: Database, embedder: Embedder) -> None:
        self._client = QdrantClient(
            url=url,
            # For a URL that names none. The client would add Qdrant's own to https too.
            port=None if urlsplit(url).scheme == "https" else _PLAIN_PORT,
            api_key=api_key,
            timeout=_TIMEOUT_SECONDS,
            check_compatibility=False,
        )
        self._db = db
        self._embedder = embedder
        self._collection = _PREFIX + re.sub(r"[^\w.]+", "-", embedder.name)
        self._prepared = False

    def nearest(
        self,
        corpus: Corpus,
        partitions: Mapping[str, int],
        wanted: Ids,
        vector: Vectors,
        limit: int,
    ) -> dict[int, float]:
        def top(count: int, among: list[int] | None) -> list[tuple[int, float]]:
            only = _in_partitions(corpus, partitions, among)
            reply = self._client.query_points(
                self._collection, vector, query_filter=only, limit=count, with_payload=False
            )
            return [(int(point.id), point.score) for point in reply.points]

        with self._reaching():
            self._catch_up(corpus, partitions)
            return nearest_among(top, corpus, wanted, limit)

    def catch_up_all(self) -> int:
        """Return how many partitions were behind."""
        self.ping()
        behind = 0
        with self._reaching():
            for corpus in CORPORA:
                partitions = self._db.run(indexing.partitions_behind, corpus, self._collection)
                self._catch_up(corpus, partitions)
                behind += len(partitions)
        return behind

    def ping(self) -> None:
        """Check that the server answers, and make again what it lacks of the collection."""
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
        if not self._client.collection_exists(self._collection):
            self._create()
        # Also when an earlier start was cut off between the two steps, or someone deleted it.
        if _TENANT not in self._client.get_collection(self._collection).payload_schema:
            tenant = models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD, is_tenant=True)
            self._client.create_payload_index(self._collection, _TENANT, tenant)

    def _create(self) -> None:
        dimensions = self._embedder.embed_sync(["."]).shape[1]
        self._db.run(indexing.clear_marks, self._collection)
        self._client.create_collection(
            self._collection,
            vectors_config=models.VectorParams(size=dimensions, distance=models.Distance.DOT),
            # Every search names its tenant, so a graph across tenants would never be used.
            hnsw_config=models.HnswConfigDiff(m=0, payload_m=16),
        )

    def _catch_up(self, corpus: Corpus, partitions: Mapping[str, int]) -> None:
        """Send what changed in these partitions, and delete what was erased from them."""
        marks = self._db.run(indexing.marks, self._collection, list(map(corpus.key, partitions)))
        for partition, revision in partitions.items():
            key = corpus.key(partition)
            if marks[key] < revision:
                changed = self._db.run(indexing.ids_since, corpus, partition, marks[key])
                self._upload(corpus, partition, changed)
                self._reconcile(corpus, partition)
                # Two workers may mark a new partition at once, and either mark will do.
                with suppress(IntegrityError):
                    self._db.run(indexing.set_mark, self._collection, key, revision)

    def _upload(self, corpus: Corpus, partition: str, ids: Sequence[int]) -> None:
        for some in batches(ids, _UPLOAD_SIZE):
            embeddings = self._db.run(indexing.embeddings_of, corpus, some, self._embedder.name)
            if not embeddings:
                continue
            batch = models.Batch(
                ids=[point_of(corpus, row_id) for row_id in embeddings],
                vectors=from_bytes(list(embeddings.values())).tolist(),
                payloads=[{_TENANT: corpus.key(partition)} for _ in embeddings],
            )
            self._client.upsert(self._collection, batch)

    def _reconcile(self, corpus: Corpus, partition: str) -> None:
        model = self._embedder.name
        count = self._client.count(self._collection, _in_partitions(corpus, [partition])).count
        if count == len(self._db.run(indexing.row_ids, corpus, partition, model)):
            return
        # The server is read first, so a point that another worker adds now is not taken as erased.
        held = set(self._held(corpus, partition))
        wanted = self._db.run(indexing.row_ids, corpus, partition, model)
        if erased := [point_of(corpus, row_id) for row_id in held - wanted]:
            self._client.delete(self._collection, list(erased))
        self._upload(corpus, partition, sorted(wanted - held))

    def _held(self, corpus: Corpus, partition: str) -> Iterator[int]:
        only, offset = _in_partitions(corpus, [partition]), None
        while True:
            points, offset = self._client.scroll(
                self._collection, only, limit=_PAGE_SIZE, offset=offset, with_payload=False
            )
            yield from (row_of(int(point.id)) for point in points)
            if offset is None:
                return


def _in_partitions(
    corpus: Corpus, partitions: Collection[str], points: list[int] | None = None
) -> models.Filter:
    match = models.MatchAny(any=[corpus.key(partition) for partition in partitions])
    must: list[models.Condition] = [models.FieldCondition(key=_TENANT, match=match)]
    if points is not None:
        must.append(models.HasIdCondition(has_id=list(points)))
    return models.Filter(must=must)
