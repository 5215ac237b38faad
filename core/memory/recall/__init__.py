"""Finding memories, under the audience rule. Nothing here writes, or calls a language model."""

from zoneinfo import ZoneInfo

from core.memory.recall.found import Found, as_evidence, without_restated
from core.memory.recall.question import is_about_self
from core.memory.recall.ranking import find
from core.search.deps import SearchDeps
from core.search.embeddings import Vectors
from core.text.small_talk import is_small_talk
from core.text.words import words
from core.types.audience import Scope
from core.types.events import Evidence

__all__ = ["Found", "lessons", "recall", "search"]


async def recall(
    deps: SearchDeps,
    scope: Scope,
    query: str,
    vector: Vectors | None = None,
    limit: int = 8,
    token_budget: int = 400,
    timezone: str = "UTC",
) -> list[Evidence]:
    """The memories that bear on a message, best first: none if none does.

    `vector` is the query's, if the caller has it already. `timezone` decides what "yesterday" is.
    """
    if is_about_self(query):
        limit *= 3  # the budget still holds
    elif is_small_talk(query):
        return []
    zone = ZoneInfo(timezone)
    now = deps.clock.now().astimezone(zone)
    found = await find(deps, scope, query, now, limit, vector=vector)
    relevant = without_restated([item for item in found if item.is_relevant])
    return as_evidence(relevant[:limit], query, token_budget, zone)


async def search(deps: SearchDeps, scope: Scope, query: str, limit: int) -> list[Found]:
    """The `limit` best memories, however weak. Each says whether it `is_relevant`."""
    if not words(query):
        return []
    return (await find(deps, scope, query, deps.clock.now(), limit, fill=True))[:limit]


async def lessons(
    deps: SearchDeps, scope: Scope, goal: str, token_budget: int, limit: int = 3
) -> list[Evidence]:
    """The episodes of earlier runs that had a similar goal."""
    found = await find(deps, scope, goal, deps.clock.now(), limit, episodes=True)
    similar = [item for item in found if item.is_relevant]
    return as_evidence(similar[:limit], goal, token_budget, ZoneInfo("UTC"))
