"""The multilingual embedding model's published weights, behind an OpenAI-compatible server.

fastembed loads an ONNX export of them from another repository, which not every mirror carries.
"""

import asyncio
from functools import cache

import numpy as np
from aiohttp import web
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from core.settings.search import MULTILINGUAL_MODEL
from tests.servers.base import LoopbackServer

LAYERS = HEADS = 12
MAX_TOKENS = 128


@cache
def _model():
    tokenizer = Tokenizer.from_file(hf_hub_download(MULTILINGUAL_MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    return tokenizer, load_file(hf_hub_download(MULTILINGUAL_MODEL, "model.safetensors"))


@cache
def embed(text):
    """BERT's forward pass, and the mean of its tokens."""
    tokenizer, weights = _model()
    ids = tokenizer.encode(text).ids

    def dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-12)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    def attend(x, name):
        query, key, value = (
            dense(x, f"{name}.{part}").reshape(len(x), HEADS, -1).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        return (shares / shares.sum(-1, keepdims=True) @ value).swapaxes(0, 1).reshape(x.shape)

    x = weights["embeddings.word_embeddings.weight"][ids]
    x += weights["embeddings.position_embeddings.weight"][: len(ids)]
    x = norm(x + weights["embeddings.token_type_embeddings.weight"][0], "embeddings")
    for layer in (f"encoder.layer.{n}" for n in range(LAYERS)):
        attended = dense(attend(x, f"{layer}.attention.self"), f"{layer}.attention.output.dense")
        x = norm(x + attended, f"{layer}.attention.output")
        wide = dense(x, f"{layer}.intermediate.dense")
        gelu = wide / 2 * (1 + np.tanh(0.79788456 * (wide + 0.044715 * wide * wide * wide)))
        x = norm(x + dense(gelu, f"{layer}.output.dense"), f"{layer}.output")
    return x.mean(0).tolist()


class EmbeddingServer(LoopbackServer):
    def __init__(self):
        _model()

    def add_routes(self, app):
        app.router.add_post("/v1/embeddings", self._embed)

    async def _embed(self, request):
        texts = (await request.json())["input"]
        vectors = await asyncio.to_thread(lambda: [embed(text) for text in texts])
        data = [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]
        return web.json_response({"object": "list", "model": MULTILINGUAL_MODEL, "data": data})
