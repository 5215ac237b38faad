"""The search index: a copy of what SQL holds, which nobody has to write to."""

import asyncio
import logging
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from core.base.batched_executor import BatchedExecutor
from core.base.clock import Clock
from core.base.errors import CorvidError
from core.search.catalog import Catalog
from core.search.embedded import EmbeddedVectors
from core.search.embedding_cache import EmbeddingCache
from core.search.embeddings import Embedder, Vectors
from core.search.encoders import EmbeddingError
from core.search.keywords import Scores
from core.search.partitions import Entry, Partition, PartitionCache, Source
from core.search.vectors import Ids
from core.settings import Settings
from core.store import indexing, work
from core.store.database import Database
from core.store.indexing import Corpus

if TYPE_CHECKING:
    from core.search.server import ServerVectors

logger = logging.getLogger(__name__)

EMBED_JOB = "embed"

_NEAREST = 200
_EXPECT_SECONDS = 10
# After a failure the server is left alone this long, so that turns don't each wait for it.
_RETRY_AFTER = timedelta(seconds=15)


class _Expected(NamedTuple):
    asker: str
    vector: asyncio.Task[Vectors | None]


class Index:
    def __init__(self, db: Database, embedder: Embedder, clock: Clock, settings: Settings) -> None:
        self._db = db
        self._embedder = embedder
        self._clock = clock
        self._settings = settings
        self._partitions: dict[str, PartitionCache[Any]] = {}
        # For a command at the terminal, behind which no background job may be running.
        self.embeds_on_demand = False
        self.catalog = Catalog(db)
        self.embedded = EmbeddedVectors(db, embedder.name)
        self.embedding_cache = EmbeddingCache(embedder)
        # For a turn's searches. With a server they wait for the network, so each goes alone.
        self.executor = BatchedExecutor(
            "search", threads=6, batch_size=1 if settings.qdrant_url else 32
        )
        self._retry_at: datetime | None = None
        self._is_warm = False  # so this process answers turns
        self._expected: dict[str, _Expected] = {}  # by text

    @cached_property
    def server(self) -> "ServerVectors | None":
        settings = self._settings
        if not settings.qdrant_url:
            return None
        from core.search.server import ServerVectors

        key = settings.qdrant_api_key.get_secret_value() if settings.qdrant_api_key else None
        return ServerVectors(settings.qdrant_url, key, self._db, self._embedder)

    def open(self, source: Source[Entry], names: Collection[str]) -> list[Partition[Entry]]:
        """The named partitions that hold anything, up to date. Blocks."""
        if source.corpus.name not in self._partitions:
            self._partitions.setdefault(source.corpus.name, PartitionCache(self._db, source))
        return self._partitions[source.corpus.name].open(names)

    def expect(self, asker: str, text: str) -> None:
        """Start on a vector that will soon be asked for, while its message is being stored.

        No limit has been checked yet, so each asker gets one at a time: a flood delays nobody.
        """
        has_one = any(one.asker == asker for one in self._expected.values())
        if self._is_warm and not has_one and text not in self._expected:
            self._expected[text] = _Expected(asker, asyncio.create_task(self._embed(text)))
            asyncio.get_running_loop().call_later(_EXPECT_SECONDS, self._expected.pop, text, None)

    async def vector_for(self, text: str) -> Vectors | None:
        """A query's vector, or None if the model is away and keywords must do."""
        expected = self._expected.pop(text, None)
        return await expected.vector if expected else await self._embed(text)

    async def _embed(self, text: str) -> Vectors | None:
        try:
            vector: Vectors = (await self._embedder.embed([text]))[0]
        except EmbeddingError as error:
            logger.warning("Searching by keywords alone. %s", error)
            return None
        return vector

    def closeness(
        self, partitions: Sequence[Partition[Any]], ids: Sequence[int], vector: Vectors | None
    ) -> Scores:
        """How close each of these rows is to `vector`; NaN where that is unknown. Blocks.

        No other row in the partitions has any bearing on the result.
        """
        found: dict[int, float] = {}
        if vector is not None and partitions:
            revisions = {partition.name: partition.revision for partition in partitions}
            wanted = np.sort(np.array(ids, np.int64))
            found = self.nearest(partitions[0].corpus, revisions, wanted, vector, _NEAREST)
        if not found:
            return np.full(len(ids), np.nan)
        # Rows beyond the nearest are somewhat less close than the last of those.
        rest = min(found.values()) - 0.05 if len(found) >= _NEAREST else np.nan
        return self._embedder.closeness(np.array([found.get(key, rest) for key in ids]))

    def nearest(
        self,
        corpus: Corpus,
        partitions: Mapping[str, int],
        wanted: Ids,
        vector: Vectors,
        limit: int,
    ) -> dict[int, float]:
        """The similarity of the `limit` nearest of the wanted rows. Blocks.

        `partitions` names those that hold them, each with its revision.
        """
        if not len(wanted):
            return {}
        if self.server is None:
            return self.embedded.nearest(corpus, partitions, wanted, vector, limit)
        now = self._clock.now()
        if self._retry_at and now < self._retry_at:
            return {}
        try:
            return self.server.nearest(corpus, partitions, wanted, vector, limit)
        except CorvidError as error:
            logger.warning("Searching by keywords alone. %s", error)
            self._retry_at = now + _RETRY_AFTER
            return {}

    async def warm(self) -> None:
        """Do now the slow things that a first search would, and report what is amiss."""
        self._is_warm = True
        for _, ok, detail in await self.check():
            if not ok:
                logger.warning("%s", detail)

    async def check(self) -> list[tuple[str, bool, str]]:
        """Each part's name, whether it works, and how to mend it."""
        return await asyncio.to_thread(lambda: [self._check_model(), self._check_vectors()])

    async def outdated(self) -> str | None:
        """A warning, if stored embeddings are missing or come from another model."""
        return await asyncio.to_thread(self._outdated)

    async def aclose(self) -> None:
        if server := self.__dict__.get("server"):
            server.close()
        await asyncio.to_thread(self.embedded.close)

    def _check_model(self) -> tuple[str, bool, str]:
        embedder = self._embedder
        try:
            embedder.embed_sync(["."])
        except EmbeddingError as error:
            return "embeddings", False, str(error)
        if (warning := self._outdated()) and self._db.run(work.unfinished, EMBED_JOB):
            return "embeddings", True, warning
        return "embeddings", not warning, warning or embedder.name

    def _check_vectors(self) -> tuple[str, bool, str]:
        if self.server is None:
            return "index", True, "embedded"
        try:
            self.server.ping()
        except CorvidError as error:
            return "index", False, f"{error} Until it is back, search uses keywords alone."
        return "index", True, "Qdrant server"

    def _outdated(self) -> str | None:
        model = self._embedder.name
        count = self._db.run(indexing.count_not_embedded_by, model)
        if not count:
            return None
        return (
            f"Memories and passages that the embedding model {model} has not embedded: {count}. "
            "Only keywords find them. Run `corvid reindex`, or let the running bot catch up."
        )
