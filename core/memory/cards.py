"""Cards: related facts, side by side under one embedding.

A card only joins its facts' sentences, so it costs no model call and can invent nothing. The facts
stay, and so outlive a card that is erased for the sake of one of them.
"""

import asyncio
from collections.abc import Sequence

from sqlmodel import Session

from core.memory import wording
from core.memory.background import Group
from core.memory.changes import derive
from core.store import memories
from core.store.memories import SHORT_LIVED, Memory

_THRESHOLD = 0.55
_EASED_BY_ENTITY = 0.2
_LOWEST_THRESHOLD = 0.25
_FACTS_A_CARD = 5


async def merge(group: Group) -> None:
    """Bring the cards in line with the facts. Those that are right already are left alone."""
    facts = [
        f for f in group.embedded(await group.current("fact")) if f.category not in SHORT_LIVED
    ]
    clusters = await asyncio.to_thread(_clusters, group, facts)
    wanted = {_text(cluster): cluster for cluster in clusters if len(cluster) > 1}
    cards = await group.current("card")
    stale = [card.id for card in cards if wanted.pop(card.text, None) is None]
    new = [(_card(cluster), cluster) for cluster in wanted.values()]
    if stale or new:
        await group.embed([card for card, _ in new])
        await group.deps.db.call(_store, group, stale, new)


def _clusters(group: Group, facts: Sequence[Memory]) -> list[list[Memory]]:
    """Oldest first, so that a new fact disturbs one card at most."""
    closeness = group.closeness(facts)
    entities = [{fact.key, *wording.names(fact.text)} for fact in facts]
    clusters: list[list[int]] = []
    for row in range(len(facts)):
        best, best_margin = None, 0.0
        for cluster in (cluster for cluster in clusters if len(cluster) < _FACTS_A_CARD):
            shared = max(len(entities[row] & entities[other]) for other in cluster)
            threshold = max(_LOWEST_THRESHOLD, _THRESHOLD - _EASED_BY_ENTITY * shared)
            if (margin := float(closeness[row, cluster].mean()) - threshold) > best_margin:
                best, best_margin = cluster, margin
        if best is None:
            clusters.append([row])
        else:
            best.append(row)
    return [[facts[row] for row in cluster] for cluster in clusters]


def _text(facts: Sequence[Memory]) -> str:
    return " ".join(f.text if f.text.endswith(tuple(".!…。")) else f"{f.text}." for f in facts)


def _card(facts: Sequence[Memory]) -> Memory:
    return Memory(
        **facts[-1].model_dump(include={"owner", "audience", "at", "place_name"}),
        kind="card",
        text=_text(facts),
        tags=list(dict.fromkeys(tag for fact in facts for tag in fact.tags or [fact.key])),
        importance=max(fact.importance for fact in facts),
        confidence=min(fact.confidence for fact in facts),
    )


def _store(
    session: Session, group: Group, stale: list[int], new: list[tuple[Memory, list[Memory]]]
) -> None:
    memories.retire(session, stale)
    present = {card.text for card in memories.current(session, group.owner, group.audience, "card")}
    facts = {fact.ref for fact in memories.current(session, group.owner, group.audience, "fact")}
    for card, members in new:
        refs = [fact.ref for fact in members]
        if card.text not in present and facts.issuperset(refs) and derive(session, card, refs):
            group.trail.note(session, "merged", card, card)
