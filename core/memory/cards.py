"""Cards: related facts, side by side under one embedding.

A card only joins its facts' sentences, so it costs no model call and can invent nothing. The facts
stay, and so outlive a card that is erased for the sake of one of them.
"""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, partial

from sqlmodel import Session

from core.base.batching import batches
from core.memory import wording
from core.memory.background import Group, vectors_of
from core.memory.changes import derive
from core.store import derivations, memories
from core.store.memories import SHORT_LIVED, Memory

_THRESHOLD = 0.55
_EASED_BY_ENTITY = 0.2
_LOWEST_THRESHOLD = 0.25
_FACTS_A_CARD = 5
_NEIGHBOURS = 10
_CARDS_A_TRANSACTION = 20  # turns wait behind each one


@dataclass(eq=False)
class _Cluster:
    rows: list[int] = field(default_factory=list)
    card_id: int | None = None  # the card that it has outgrown, if it has grown


async def merge(group: Group) -> None:
    """Each new fact joins the nearest card or fact, and so disturbs one card at most."""
    waiting = await group.read(partial(memories.undigested, kind="fact"))
    facts = [
        f for f in group.embedded(await group.current("fact")) if f.category not in SHORT_LIVED
    ]
    grown = await asyncio.to_thread(_grown, group, facts, await group.read(_cards_by_fact))
    for some in batches(grown, _CARDS_A_TRANSACTION):
        members = [[facts[row] for row in sorted(cluster.rows)] for cluster in some]
        new = [_card(cluster) for cluster in members]
        await group.embed(new)
        stale = [cluster.card_id for cluster in some if cluster.card_id]
        await group.deps.db.call(_store, group, stale, list(zip(new, members, strict=True)))
    settled = [f.id for f in waiting if group.embedded([f]) or not f.is_current]
    await group.deps.db.call(memories.set_awaits_digest, settled, False)


def _cards_by_fact(session: Session, owner: str, audience: str) -> dict[str, int]:
    cards = {card.ref: card.id for card in memories.of_owners(session, [owner], ["card"])}
    return {fact: cards[card] for fact, card in derivations.edges_to(session, cards)}


def _grown(group: Group, facts: Sequence[Memory], cards: dict[str, int]) -> list[_Cluster]:
    """The clusters that new facts have joined. The oldest fact chooses first."""
    by_card: dict[int, _Cluster] = defaultdict(_Cluster)
    clusters: dict[int, _Cluster] = {}
    for row, fact in enumerate(facts):
        if card_id := cards.get(fact.ref):
            clusters[row] = by_card[card_id]
            clusters[row].rows.append(row)
            clusters[row].card_id = card_id
        elif not fact.awaits_digest:
            clusters[row] = _Cluster([row])
    if not (new := [row for row in range(len(facts)) if row not in clusters]):
        return []
    vectors, grown = vectors_of(facts), {}
    entities = cache(lambda row: {facts[row].key, *wording.names(facts[row].text)})

    def margin(row: int, cluster: _Cluster) -> float:
        shared = max(len(entities(row) & entities(other)) for other in cluster.rows)
        threshold = max(_LOWEST_THRESHOLD, _THRESHOLD - _EASED_BY_ENTITY * shared)
        return float(group.closeness(vectors[row], vectors[cluster.rows]).mean()) - threshold

    for row, nearest in group.neighbours(vectors, new, _NEIGHBOURS).items():
        near = dict.fromkeys(clusters[other] for other in sorted(nearest) if other in clusters)
        margins = {one: margin(row, one) for one in near if len(one.rows) < _FACTS_A_CARD}
        best = max(margins, key=margins.__getitem__, default=None)
        clusters[row] = best if best and margins[best] > 0 else _Cluster()
        clusters[row].rows.append(row)
        if clusters[row] is best:
            grown[best] = True
    return list(grown)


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
    derivations.lock(session)
    memories.retire_digests(session, list(memories.by_id(session, stale).values()))
    for card, members in new:
        refs = [fact.ref for fact in members]
        stored = memories.by_id(session, [fact.id for fact in members])
        texts = {fact.id: fact.text for fact in stored.values() if fact.is_current}
        derived = memories.by_id(session, memories.ids_in(derivations.children_of(session, refs)))
        is_taken = any(memory.kind == "card" for memory in derived.values())
        is_unchanged = texts == {fact.id: fact.text for fact in members}
        if is_unchanged and not is_taken and derive(session, card, refs):
            memories.set_awaits_digest(session, stored, False)
            group.trail.note(session, "merged", card, card)
