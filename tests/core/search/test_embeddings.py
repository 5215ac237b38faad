import asyncio

import numpy as np
import pytest
from aiohttp import web

from core.search.embeddings import Embedder, from_bytes, to_bytes
from core.search.encoders import EmbeddingError
from core.settings.search import EmbeddingSettings
from tests.servers.base import LoopbackServer


class EmbeddingServer(LoopbackServer):
    """Like many models, it finds all texts somewhat alike. It answers in reverse order."""

    def __init__(self):
        self.batches = []

    def add_routes(self, app):
        app.router.add_post("/v1/embeddings", self.embed)

    async def embed(self, request):
        if request.headers["Authorization"] != "Bearer right":
            return web.json_response({"error": {"message": "bad key"}}, status=401)
        texts = (await request.json())["input"]
        self.batches.append(texts)
        data = [
            {"index": index, "embedding": [2.0] + [float(len(text) == n) for n in range(99)]}
            for index, text in enumerate(texts)
        ]
        return web.json_response({"data": data[::-1]})

    def embedder(self, key="right"):
        return Embedder(EmbeddingSettings(model="m", base_url=f"{self.url}/v1", api_key=key))


@pytest.fixture
def server():
    with EmbeddingServer() as server:
        yield server


async def test_similar_texts_get_close_unit_vectors():
    texts = ["I drive a car", "my automobile", "tax law", "", "\ud800", "word " * 50_000]
    vectors = await Embedder(EmbeddingSettings()).embed(texts, background=True)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-4)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.2
    assert from_bytes([to_bytes(vectors[0])])[0] == pytest.approx(vectors[0], abs=1e-3)


async def test_turns_that_ask_together_share_a_batch_and_get_their_own_vectors(server):
    embedder = server.embedder()
    results = await asyncio.gather(*(embedder.embed(["x" * n]) for n in (1, 2, 3)))
    assert len(server.batches) == 1
    assert [int(vectors[0][1:].argmax()) for vectors in results] == [1, 2, 3]


def test_closeness_starts_from_what_the_model_gives_unrelated_texts(server):
    embedder = server.embedder()
    one, other = embedder.embed_sync(["a", "bb"])
    assert one @ other == pytest.approx(0.8)
    assert embedder.closeness(float(one @ other)) == pytest.approx(0, abs=0.1)


async def test_a_refused_key_names_the_setting_and_not_the_key(server):
    with pytest.raises(EmbeddingError, match=r"401.*embeddings\.api_key") as caught:
        await server.embedder("wrong").embed(["hello"])
    assert "wrong" not in str(caught.value)


async def test_an_unknown_model_is_named():
    with pytest.raises(EmbeddingError, match="no model named 'nonesuch'"):
        await Embedder(EmbeddingSettings(model="nonesuch")).embed(["hello"])
