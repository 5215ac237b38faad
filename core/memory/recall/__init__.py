"""Finding memories, under the audience rule. Nothing here writes, or calls a language model."""

from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from core.audience import Scope
from core.events import Evidence
from core.memory.recall.found import Found, as_evidence, without_restated
from core.memory.recall.question import is_about_self
from core.memory.recall.ranking import find
from core.search.embeddings import Vectors
from core.search.words import words
from core.small_talk import is_small_talk

if TYPE_CHECKING:
    from core.services import Services

__all__ = ["Found", "lessons", "recall", "search"]

_LESSON_TOKENS = 600


async def recall(
    services: "Services",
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
    now = services.clock.now().astimezone(zone)
    found = await find(services, scope, query, now, limit, vector=vector)
    relevant = without_restated([item for item in found if item.is_relevant])
    return as_evidence(relevant[:limit], query, token_budget, zone)


async def search(services: "Services", scope: Scope, query: str, limit: int) -> list[Found]:
    """The `limit` best memories, however weak. Each says whether it `is_relevant`."""
    if not words(query):
        return []
    return (await find(services, scope, query, services.clock.now(), limit, fill=True))[:limit]


async def lessons(services: "Services", scope: Scope, goal: str, limit: int = 3) -> list[Evidence]:
    """The episodes of earlier runs that had a similar goal."""
    found = await find(services, scope, goal, services.clock.now(), limit, episodes=True)
    similar = [item for item in found if item.is_relevant]
    return as_evidence(similar[:limit], goal, _LESSON_TOKENS, ZoneInfo("UTC"))
