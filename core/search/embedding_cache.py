"""Embeddings of texts that are stored nowhere in the index, kept for the next question."""

from collections import OrderedDict
from collections.abc import Sequence
from hashlib import blake2b

from core.search.embeddings import Embedder, to_bytes

_MOST_KEPT = 10_000  # about 10 MB with the default model


class EmbeddingCache:
    """Holds no text, and gives an embedding only to a caller that has its text."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._kept: OrderedDict[bytes, bytes] = OrderedDict()

    async def get(self, texts: Sequence[str], most_new: int) -> dict[str, bytes]:
        """Those that are known, and the first `most_new` others. Raises `EmbeddingError`."""
        keys = {text: blake2b(text.encode(errors="replace")).digest()[:16] for text in texts}
        found = {text: self._kept[key] for text, key in keys.items() if key in self._kept}
        new = [text for text in keys if text not in found][:most_new]
        # On the background threads, or every other turn would wait behind these.
        vectors = await self._embedder.embed(new, background=True)
        found.update(zip(new, map(to_bytes, vectors), strict=True))
        for text, embedding in found.items():
            self._kept[keys[text]] = embedding
            self._kept.move_to_end(keys[text])
        while len(self._kept) > _MOST_KEPT:
            self._kept.popitem(last=False)
        return found
