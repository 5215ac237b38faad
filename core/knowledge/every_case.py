"""Passages for a question such as "list everything that needs approval"."""

import re

from core.knowledge.search import search
from core.search.deps import SearchDeps
from core.search.embeddings import Vectors
from core.search.filters import Filter
from core.text.words import query_terms, terms
from core.types.audience import Caller
from core.types.events import Evidence

# Only a hint that the best few passages will not do.
_EVERY = re.compile(r"\b(?:every(?:thing)?|list|all (?:the|of|our|\w+s))\b", re.IGNORECASE)
_MOST = 60
_LEAST_SHARED = 2


def asks_for_every_case(question: str) -> bool:
    return len(question) < 300 and bool(_EVERY.search(question))


async def every_case(
    deps: SearchDeps, caller: Caller, question: str, vector: Vectors | None, only: Filter
) -> list[Evidence]:
    """Those that hold most of its words. A rule can be one line in a passage on something else."""
    wanted = set(query_terms(question)) - set(terms("list every everything all"))
    least = max(_LEAST_SHARED, len(wanted) / 2)
    found = await search(
        deps, caller.scope, question, vector, _MOST, caller.collections, False, only
    )
    return [one for one in found if len(wanted.intersection(terms(one.text))) >= least]
