"""What is searched for: a question, and the conversation that it may lean on."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from core.search.deps import SearchDeps
from core.search.embeddings import Vectors
from core.text.index_terms import with_periods
from core.text.small_talk import is_small_talk
from core.text.words import query_terms

# Of each earlier message. Its start names its subject, and embedding costs by the word.
_CHARACTERS_A_MESSAGE = 400
_LEAST_CONTEXT_CHARACTERS = 150


@dataclass(frozen=True)
class Wording:
    text: str = ""
    vector: Vectors | None = None  # None while the embedding model is away

    @cached_property
    def terms(self) -> list[str]:
        return with_periods(query_terms(self.text))

    @property
    def has_figure(self) -> bool:
        return any(map(str.isdigit, self.text))


@dataclass(frozen=True)
class Query:
    question: Wording
    context: Wording


async def read_query(
    deps: SearchDeps, question: str, earlier: Sequence[str], vector: Vectors | None
) -> Query:
    """`earlier` is the conversation so far, oldest first. `vector` is the question's, if known."""

    async def worded(text: str, known: Vectors | None) -> Wording:
        is_needed = text and known is None
        return Wording(text, await deps.index.vector_for(text) if is_needed else known)

    return Query(*await asyncio.gather(worded(question, vector), worded(_context(earlier), None)))


def _context(earlier: Sequence[str]) -> str:
    """The last exchange, and those before it while they say too little, as "same error" does."""
    kept: list[str] = []
    for text in reversed(earlier):
        if len(kept) >= 2 and sum(map(len, kept)) >= _LEAST_CONTEXT_CHARACTERS:
            break
        if not is_small_talk(start := text[:_CHARACTERS_A_MESSAGE]):
            kept.append(start)
    return " ".join(reversed(kept))
