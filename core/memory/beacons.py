"""Beacons: what cards gather around. The person, Corvid and each topic have one."""

import asyncio
from collections import Counter
from collections.abc import Sequence

import numpy as np
from sqlmodel import Session

from core.memory.background import Group, vectors_of
from core.memory.changes import Trail
from core.memory.deps import MemoryDeps
from core.memory.pruning import UNUSED_AFTER
from core.search.embeddings import to_bytes
from core.store import derivations, memories
from core.store.memories import Beacon, BeaconKind, Memory

_SAME_TOPIC = 0.35
_CARDS_A_TOPIC = 2


async def prune(deps: MemoryDeps, trail: Trail) -> None:
    """Drop the topics that are not in use."""

    def drop(session: Session, beacon: Beacon) -> None:
        trail.note(session, "beacon_pruned", beacon)
        deps.erasure.apply(session, [beacon.ref])

    since = trail.now - UNUSED_AFTER
    for beacon in await asyncio.to_thread(deps.db.run, memories.unused_topics, since):
        await deps.db.call(drop, beacon)


async def arrange(group: Group) -> None:
    """Anchor the new cards, and add them to the topics that they are near or that they form."""
    cards = await group.current("card")
    in_use = [c for c in group.embedded(cards) if group.trail.now - c.touched_at < UNUSED_AFTER]
    names = {beacon.id: beacon.name for beacon in await group.read(memories.beacons_of)}
    for name, members in (await asyncio.to_thread(_topics, group, in_use, names)).items():
        if any(card.beacon_id not in names for card in members):
            await group.deps.db.call(_keep_topic, group, name, members)
    await group.deps.db.call(_anchor, group, [card for card in cards if card.awaits_digest])


def _topics(
    group: Group, cards: Sequence[Memory], known: dict[int, str]
) -> dict[str, list[Memory]]:
    """Clusters of cards. A new cluster is named by its commonest tag."""
    if not cards:
        return {}
    vectors = vectors_of(cards)
    clusters: list[list[Memory]] = []
    placed: dict[int, int] = {}  # each beacon's cluster
    means = np.zeros_like(vectors)
    for row in sorted(range(len(cards)), key=lambda row: cards[row].beacon_id not in known):
        card, nearest = cards[row], len(clusters)
        if card.beacon_id in known:
            nearest = placed.setdefault(card.beacon_id, nearest)
        elif clusters:
            closeness = group.closeness(vectors[row], means[: len(clusters)])
            nearest = int(closeness.argmax()) if closeness.max() >= _SAME_TOPIC else nearest
        clusters += [[]] * (nearest == len(clusters))
        clusters[nearest].append(card)
        means[nearest] += (vectors[row] - means[nearest]) / len(clusters[nearest])
    topics: dict[str, list[Memory]] = {}
    for members in clusters:
        [(commonest, _)] = Counter(tag for card in members for tag in card.tags).most_common(1)
        topics.setdefault(known.get(members[0].beacon_id or 0, commonest), []).extend(members)
    return {name: members for name, members in topics.items() if len(members) >= _CARDS_A_TOPIC}


def _keep_topic(session: Session, group: Group, name: str, cards: Sequence[Memory]) -> None:
    derivations.lock(session)
    if derivations.erased_among(session, [card.ref for card in cards]):
        return  # its name may be what was forgotten
    beacons = memories.beacons_of(session, group.owner, group.audience)
    known = next((one for one in beacons if (one.kind, one.name) == ("topic", name)), None)
    beacon = known or _add(session, group, "topic", name)
    joining = [card for card in cards if card.beacon_id != beacon.id]
    derivations.link(session, beacon.ref, [card.ref for card in joining])
    memories.change(session, [card.id for card in joining], {"beacon_id": beacon.id})
    centre = vectors_of(cards).mean(axis=0)
    beacon.embedding = to_bytes(centre / np.linalg.norm(centre))
    beacon.embedding_model = group.deps.embedder.name
    if known is None:
        group.trail.note(session, "beacon_added", beacon, beacon)


def _anchor(session: Session, group: Group, cards: Sequence[Memory]) -> None:
    anchors = _anchors(session, group, memories.beacons_of(session, group.owner, group.audience))
    memories.change(session, [card.id for card in cards], {"anchor_ids": anchors})
    memories.set_awaits_digest(session, [card.id for card in group.embedded(cards)], False)


def _anchors(session: Session, group: Group, beacons: Sequence[Beacon]) -> list[int]:
    known = {beacon.kind: beacon for beacon in beacons}
    names: dict[BeaconKind, str] = {"person": group.owner, "assistant": "Corvid"}
    for kind, name in names.items():
        if kind not in known:
            known[kind] = _add(session, group, kind, name)
            group.trail.note(session, "beacon_added", known[kind], known[kind])
    return [known["person"].id, known["assistant"].id]


def _add(session: Session, group: Group, kind: BeaconKind, name: str) -> Beacon:
    beacon = Beacon(
        owner=group.owner, audience=group.audience, kind=kind, name=name, created_at=group.trail.now
    )
    session.add(beacon)
    session.flush()
    return beacon
