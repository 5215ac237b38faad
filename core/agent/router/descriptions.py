"""Ranks the tools that have no examples, such as an MCP server's, by their descriptions."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from core.agent.router.classifier import Classifier
from core.plugin.tool import Tool
from core.search.embeddings import Embedder, Vectors
from core.text.words import terms

# An embedding hardly knows a product's name, which is often the best clue.
_NAME_BONUS = 0.25
_TOOL_NAME = re.compile(r"\b[\w-]{1,64}_[\w-]{0,63}\w")


class Descriptions:
    """Embeds each description once."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vectors: dict[tuple[str, str], Vectors] = {}

    async def similarities(
        self, text: str, vector: Vectors, tools: Sequence[Tool], classifier: Classifier
    ) -> dict[str, float]:
        """Each tool's likeness to the message, highest first. A tool that it names leads."""
        if not tools:
            return {}
        keys = [(tool.name, tool.description) for tool in tools]
        if new := [key for key in keys if key not in self._vectors]:
            texts = [f"{re.sub(r'[_.-]+', ' ', name)}: {about[:400]}" for name, about in new]
            self._vectors.update(zip(new, await self._embedder.embed(texts), strict=True))
        described = classifier.centred(np.stack([self._vectors[key] for key in keys]))
        likeness = (described @ classifier.centred(vector)).tolist()
        said = set(terms(text))
        scores = {
            tool.name: score + _NAME_BONUS * _share_said(tool.name, said)
            for tool, score in zip(tools, likeness, strict=True)
        }
        scores |= {name: 2.0 for name in _TOOL_NAME.findall(text) if name in scores}
        return dict(sorted(scores.items(), key=lambda item: -item[1]))


def _share_said(name: str, said: set[str]) -> float:
    parts = _name_terms(name)
    return len(parts & said) / max(len(parts), 2)


@lru_cache(maxsize=1000)
def _name_terms(name: str) -> frozenset[str]:
    return frozenset(terms(name))
