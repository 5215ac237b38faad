"""The passages for one turn of a conversation."""

from collections.abc import Collection, Sequence
from itertools import zip_longest

from core.knowledge.search import search
from core.llm.tokens import estimate
from core.search.deps import SearchDeps
from core.search.embeddings import Vectors
from core.search.filters import EVERYTHING, Filter
from core.text.small_talk import is_small_talk
from core.types.audience import Scope
from core.types.events import Evidence

_MOST = 12


async def passages_for(
    deps: SearchDeps,
    scope: Scope,
    question: str,
    earlier: Sequence[str] = (),
    tokens: int = 3_000,
    vector: Vectors | None = None,
    collections: Collection[str] = (),
    only: Filter = EVERYTHING,
) -> list[Evidence]:
    """The best first, within `tokens`. `earlier` is the conversation so far, oldest first."""
    own = await search(deps, scope, question, vector, _MOST, collections, only=only)
    in_context = []
    if earlier and not is_small_talk(question):
        followed = " ".join([question, *earlier[-2:]])
        in_context = await search(deps, scope, followed, None, _MOST, collections, only=only)
    kept: dict[str, Evidence] = {}
    for pair in zip_longest(own, in_context):
        for one in filter(None, pair):
            if one.text not in kept and estimate(one.text) <= tokens:
                kept[one.text] = one
                tokens -= estimate(one.text)
    return list(kept.values())
