"""What the memory jobs share: the model at low priority, and embeddings."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
from pydantic import BaseModel
from sqlmodel import Session

from core.access.budget import BudgetLevel
from core.base.batching import batches
from core.memory.changes import Trail
from core.memory.deps import MemoryDeps
from core.memory.recording import set_vector
from core.search.embeddings import Vectors, from_bytes
from core.search.encoders import EmbeddingError
from core.store import memories
from core.store.memories import Kind, Memory
from core.text.prompts import render
from core.types.llm import ChatMessage, InvalidReply, ModelUnavailable, Request

Shape = TypeVar("Shape", bound=BaseModel)
Result = TypeVar("Result")

_ROWS_A_PRODUCT = 256  # bounds the memory that comparing takes


@dataclass(frozen=True)
class Group:
    """One owner's memories of one audience: the most that a background call may see."""

    deps: MemoryDeps
    owner: str
    audience: str
    trail: Trail

    async def read(self, query: Callable[[Session, str, str], Result]) -> Result:
        """On a thread of its own, since every turn queues for the database's."""
        return await asyncio.to_thread(self.deps.db.run, query, self.owner, self.audience)

    async def current(self, kind: Kind) -> list[Memory]:
        return await self.read(partial(memories.current, kind=kind))

    async def ask(self, prompt: str, shape: type[Shape], **values: object) -> Shape:
        """Nonsense counts as an empty reply. Raises `ModelUnavailable` if the work must wait."""
        if await self.deps.budget.level() >= BudgetLevel.NO_BACKGROUND:
            raise ModelUnavailable("Today's tokens are running low, and replies come first.")
        request = Request(
            [ChatMessage(role="user", content=render(prompt, **values))],
            purpose=prompt,
            role="reflection",
            temperature=0,
            priority="background",
            identity=self.owner,
        )
        try:
            return (await self.deps.models.structured(request, shape))[0]
        except InvalidReply:
            self.trail.counts["unusable_replies"] += 1
            return shape()

    async def embed(self, rows: Sequence[Memory]) -> None:
        with suppress(EmbeddingError):  # the `index` job makes up for it
            vectors = await self.deps.embedder.embed([m.text for m in rows], background=True)
            for row, vector in zip(rows, vectors, strict=True):
                set_vector(self.deps, row, vector)

    def embedded(self, rows: Sequence[Memory]) -> list[Memory]:
        return [row for row in rows if row.embedding_model == self.deps.embedder.name]

    def closeness(self, some: Vectors, others: Vectors) -> Vectors:
        """Of each of `some` to each of `others`: 0 for unrelated, 1 for the same."""
        baseline = self.deps.embedder.baseline
        return np.asarray((some @ others.T - baseline) / (1 - baseline), np.float32)

    def neighbours(self, vectors: Vectors, rows: Sequence[int], count: int) -> dict[int, list[int]]:
        """For each of `rows`, the `count` other rows that are nearest to it. Blocks."""
        found = {}
        for some in batches(rows, _ROWS_A_PRODUCT):
            distances = -(vectors[list(some)] @ vectors.T)
            nearest = distances.argpartition(min(count, len(vectors) - 1))[:, : count + 1]
            for row, others in zip(some, nearest.tolist(), strict=True):
                found[row] = [other for other in others if other != row]
        return found


def vectors_of(rows: Sequence[Memory]) -> Vectors:
    return from_bytes([row.embedding or b"" for row in rows])
