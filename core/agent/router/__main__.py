"""Refit the weights that ship. Run `python -m core.agent.router` after changing the examples."""

import asyncio

from core.agent.router.corpus import built_in_examples
from core.agent.router.weights import SHIPPED, built_in_name, fit_examples
from core.search.embeddings import Embedder
from core.settings.search import EmbeddingSettings

embeddings = EmbeddingSettings()
classifier = asyncio.run(fit_examples(built_in_examples(), Embedder(embeddings)))
for stale in SHIPPED.glob("*.npz"):
    stale.unlink()
classifier.save(SHIPPED / built_in_name(embeddings))
