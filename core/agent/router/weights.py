"""Where fitted weights come from: `corvid router train`, the package, the cache or a fresh fit."""

import asyncio
import hashlib
import logging
import zlib
from collections.abc import Sequence
from pathlib import Path
from zipfile import BadZipFile

from core.agent.router.classifier import Classifier, fit
from core.agent.router.corpus import Example, built_in_examples
from core.search.embeddings import Embedder
from core.settings.search import EmbeddingSettings
from core.settings.section import cache_dir

log = logging.getLogger(__name__)

SHIPPED = Path(__file__).parent / "fitted"


def built_in_name(embeddings: EmbeddingSettings) -> str:
    """A file name that changes with the embedding model and with the examples."""
    return _file_name(embeddings.model, embeddings.base_url, built_in_examples())


def trained_path(home: Path, embeddings: EmbeddingSettings) -> Path:
    return home / "router" / _file_name(embeddings.model, embeddings.base_url)


async def load(home: Path, embeddings: EmbeddingSettings, embedder: Embedder) -> Classifier:
    """The best weights at hand for this embedding model, fitted now if there are none."""
    name = await asyncio.to_thread(built_in_name, embeddings)
    cached = cache_dir() / "router" / name
    for path in (trained_path(home, embeddings), SHIPPED / name, cached):
        try:
            return await asyncio.to_thread(Classifier.load, path)
        except FileNotFoundError:
            continue
        except (OSError, ValueError, KeyError, EOFError, BadZipFile, zlib.error):
            log.warning("Skipping the router weights in %s, which cannot be read", path)
    log.info("Fitting the router to %s, once", embeddings.model)
    classifier = await fit_examples(built_in_examples(), embedder)
    try:
        await asyncio.to_thread(classifier.save, cached)
    except OSError as error:
        log.warning("Cannot keep the router weights in %s: %s", cached.parent, error.strerror)
    return classifier


async def fit_examples(examples: Sequence[Example], embedder: Embedder) -> Classifier:
    vectors = await embedder.embed([example.text for example in examples], background=True)
    return await asyncio.to_thread(fit, examples, vectors)


def _file_name(*inputs: object) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:16] + ".npz"
