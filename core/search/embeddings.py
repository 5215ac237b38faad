"""Text to unit vectors, off the event loop and batched across turns."""

import asyncio
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from core.base.batching import batches
from core.search.encoders import open_encoder
from core.settings.search import DEFAULT_MODEL, EmbeddingSettings

Vectors = NDArray[np.float32]
Similarity = TypeVar("Similarity", float, NDArray[np.float64])

# No supported model reads further, and tokenising the rest would only cost time.
_MAX_CHARACTERS = 6000
_BATCH_SIZE = 64
_BACKGROUND_BATCH_SIZE = 16
_REQUESTS_A_RUN = 16  # more would be no quicker each, and the first would wait for the last
_UNRELATED = (
    "When does the next train leave?",
    "My aunt grows tomatoes on her balcony.",
    "Refunds are paid within thirty days.",
    "Which planet has the most moons?",
    "The build failed after the compiler upgrade.",
    "I sprained my ankle playing tennis.",
)

# Separate threads, so that a turn never queues behind a document that is being added.
_interactive = ThreadPoolExecutor(2, "embed")
_background = ThreadPoolExecutor(min(4, os.cpu_count() or 1), "embed-background")


class Embedder:
    """Embeds with the configured model, which is loaded on first use."""

    def __init__(self, settings: EmbeddingSettings) -> None:
        self.name = settings.model
        self._settings = settings
        self._waiting: list[tuple[Sequence[str], asyncio.Future[Vectors]]] = []
        self._batcher: asyncio.Task[None] | None = None

    def embed_sync(self, texts: Sequence[str]) -> Vectors:
        """Return one unit vector a text, as rows. Blocks; raises `EmbeddingError`."""
        if not texts:
            return np.zeros((0, 0), np.float32)
        encode = open_encoder(self._settings)
        runs = batches([_encodable(text) for text in texts], _BATCH_SIZE)
        vectors = np.vstack([np.asarray(encode(batch), np.float32) for batch in runs])
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return vectors

    @cached_property
    def baseline(self) -> float:
        """The similarity that this model gives to unrelated texts. Blocks at first."""
        if self.name == DEFAULT_MODEL:
            return 0.0
        vectors = self.embed_sync(_UNRELATED)
        pairs = (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]
        return float(np.clip(pairs.mean(), 0, 0.9))

    def closeness(self, similarity: Similarity) -> Similarity:
        """A similarity on a scale that models share: 0 for unrelated texts, 1 for the same."""
        return (similarity - self.baseline) / (1 - self.baseline)

    async def embed(self, texts: Sequence[str], background: bool = False) -> Vectors:
        """Like `embed_sync`, without blocking. Pass `background` when nobody is waiting."""
        if not texts:
            return self.embed_sync(texts)
        if background:
            return await self._embed_in_background(texts)
        result: asyncio.Future[Vectors] = asyncio.get_running_loop().create_future()
        self._waiting.append((texts, result))
        if self._batcher is None or self._batcher.done():
            self._batcher = asyncio.create_task(self._serve_waiting())
        return await result

    async def _embed_in_background(self, texts: Sequence[str]) -> Vectors:
        loop = asyncio.get_running_loop()
        runs = [
            loop.run_in_executor(_background, self.embed_sync, batch)
            for batch in batches(texts, _BACKGROUND_BATCH_SIZE)
        ]
        try:
            return np.vstack(await asyncio.gather(*runs))
        finally:
            for run in runs:
                run.cancel()

    async def _serve_waiting(self) -> None:
        """Embed together what arrived during the previous run, so nobody waits for a timer."""
        loop = asyncio.get_running_loop()
        while self._waiting:
            requests = self._waiting[:_REQUESTS_A_RUN]
            del self._waiting[:_REQUESTS_A_RUN]
            texts = [text for request, _ in requests for text in request]
            try:
                vectors = await loop.run_in_executor(_interactive, self.embed_sync, texts)
            except Exception as error:
                for _, result in requests:
                    if not result.done():
                        result.set_exception(error)
                continue
            for request, result in requests:
                if not result.done():
                    result.set_result(vectors[: len(request)])
                vectors = vectors[len(request) :]


def to_bytes(vector: Vectors) -> bytes:
    """A vector as the database stores it. Half precision ranks the same, in half the space."""
    return vector.astype("<f2").tobytes()


def from_bytes(stored: Sequence[bytes]) -> Vectors:
    """Stored vectors of one model, as rows."""
    return np.frombuffer(b"".join(stored), "<f2").reshape(len(stored), -1).astype(np.float32)


def _encodable(text: str) -> str:
    """Tokenisers refuse lone surrogates, and servers refuse empty text."""
    return text[:_MAX_CHARACTERS].encode(errors="replace").decode().strip() or "."
