"""Searching one attachment that is too long for a prompt. Nothing of it is stored here."""

import asyncio
from collections.abc import Sequence

import numpy as np

from core.files.chunking import split
from core.files.passage import Passage
from core.llm.tokens import estimate
from core.search.deps import SearchDeps
from core.search.keywords import Keywords, bm25, pack, term_weights
from core.text.words import query_terms, terms
from core.types.events import Evidence


async def search_attachment(
    deps: SearchDeps,
    name: str,
    passages: list[Passage],
    question: str,
    earlier: Sequence[str] = (),
    tokens: int = 3_000,
) -> list[Evidence]:
    """The parts that best match, within `tokens`, in the file's order."""
    parts = await asyncio.to_thread(split, passages)
    keywords = Keywords([pack(terms(f"{one.heading or ''}\n{one.text}")) for one in parts])
    counts = keywords.counts(query_terms(" ".join([question, *earlier[-2:]])))
    scores, kept = bm25(counts, keywords.lengths, term_weights(counts)), []
    for row in np.argsort(-scores, kind="stable").tolist():
        if (size := estimate(parts[row].text)) <= tokens:
            kept.append(row)
            tokens -= size
    return [
        Evidence(
            kind="attachment", text=one.text, source=name, title=one.heading or "", page=one.page
        )
        for one in (parts[row] for row in sorted(kept))
    ]
