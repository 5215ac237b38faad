"""The two sources of embeddings: a fastembed model in this process, or a server."""

import os
import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from core.base.errors import CorvidError
from core.settings.search import DEFAULT_MODEL, EmbeddingSettings

if TYPE_CHECKING:
    from fastembed import TextEmbedding

Encoder = Callable[[Sequence[str]], Sequence[Sequence[float]]]

_MINILM_ONNX = "Xenova/all-MiniLM-L6-v2"
_MINILM_MAX_TOKENS = 256
_loading = threading.Lock()


class EmbeddingError(CorvidError):
    """The embedding model could not be loaded or reached."""


def open_encoder(settings: EmbeddingSettings) -> Encoder:
    """Return the process's one encoder for these settings, loading it if need be."""
    with _loading:
        if settings.base_url:
            key = settings.api_key.get_secret_value() if settings.api_key else None
            return _server_encoder(settings.base_url, settings.model, key)
        return _local_encoder(settings.model)


@cache
def _local_encoder(name: str) -> Encoder:
    model = _load_minilm() if name == DEFAULT_MODEL else _load(name)
    return lambda texts: list(model.embed(list(texts)))  # type: ignore[arg-type]


def _load_minilm() -> "TextEmbedding":
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    if not _is_supported(_MINILM_ONNX):
        TextEmbedding.add_custom_model(
            _MINILM_ONNX,
            pooling=PoolingType.MEAN,
            normalization=True,
            sources=ModelSource(hf=_MINILM_ONNX),
            dim=384,
        )
    model = _load(_MINILM_ONNX)
    # This export pads every text to 128 tokens, which makes a short message ten times dearer.
    tokenizer = model.model.tokenizer  # type: ignore[attr-defined]
    tokenizer.enable_padding()
    tokenizer.enable_truncation(_MINILM_MAX_TOKENS)
    return model


def _is_supported(name: str) -> bool:
    from fastembed import TextEmbedding

    return any(name.lower() == m["model"].lower() for m in TextEmbedding.list_supported_models())


def _load(name: str) -> "TextEmbedding":
    from fastembed import TextEmbedding

    if not _is_supported(name):
        raise EmbeddingError(
            f"embeddings.model: fastembed has no model named {name!r}. "
            "For a model on a server, set embeddings.base_url too."
        )
    folder = os.environ.get("FASTEMBED_CACHE_PATH") or user_cache_path("corvid") / "embeddings"
    try:
        # With one thread a run, ONNX Runtime has no pool that spins while it waits for work.
        # Small batches keep its memory arena small, and are no slower on a CPU.
        return TextEmbedding(name, cache_dir=str(folder), threads=1, max_batch_tokens=512)
    except Exception as error:
        raise EmbeddingError(
            f"Could not load the embedding model {name} from {folder}. "
            "Its first use downloads it from Hugging Face, which needs a network."
        ) from error


@cache
def _server_encoder(base_url: str, model: str, api_key: str | None) -> Encoder:
    import openai

    client = openai.OpenAI(base_url=base_url, api_key=api_key or "unused", timeout=30)

    def encode(texts: Sequence[str]) -> list[list[float]]:
        try:
            reply = client.embeddings.create(
                model=model, input=list(texts), encoding_format="float"
            )
        except openai.APIStatusError as error:
            raise EmbeddingError(
                f"The embedding server answered {error.status_code} for the model {model}. "
                "Check embeddings.model and embeddings.api_key."
            ) from error
        except openai.OpenAIError as error:
            raise EmbeddingError("The server at embeddings.base_url did not answer.") from error
        items = getattr(reply, "data", None) or []
        if len(items) != len(texts):
            raise EmbeddingError("The server at embeddings.base_url did not return embeddings.")
        return [item.embedding for item in sorted(items, key=lambda item: item.index or 0)]

    return encode
