"""Beacons: what cards gather around. The person, Corvid and each topic have one."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from sqlmodel import Session

from core.memory.background import Group, vectors_of
from core.memory.pruning import UNUSED_AFTER
from core.search.embeddings import to_bytes
from core.store import derivations, memories
from core.store.memories import Beacon, BeaconKind, Memory

_SAME_TOPIC = 0.35
_CARDS_A_TOPIC = 2


def arrange(session: Session, group: Group) -> None:
    """Anchor every card, add the topics that have formed, and prune those that are not in use."""
    cards = memories.current(session, group.owner, group.audience, "card")
    beacons = memories.beacons_of(session, group.owner, group.audience)
    in_use = [c for c in group.embedded(cards) if group.trail.now - c.touched_at < UNUSED_AFTER]
    topics = _topics(group, in_use)
    known = {beacon.name: beacon for beacon in beacons if beacon.kind == "topic"}
    topic_of: dict[int, int] = {}
    for name, members in topics.items():
        if beacon := _keep_topic(session, group, known.pop(name, None), name, members):
            topic_of |= {card.id: beacon.id for card in members}
    for unused in known.values():
        group.trail.note(session, "beacon_pruned", unused)
        derivations.erase(session, [unused.ref], group.deps.erasure.erasers)
    anchors = _anchors(session, group, beacons) if cards else []
    for card in cards:
        if (card.beacon_id, card.anchor_ids) != (topic_of.get(card.id), anchors):
            placed = {"beacon_id": topic_of.get(card.id), "anchor_ids": anchors}
            memories.change(session, [card.id], placed)


def _topics(group: Group, cards: Sequence[Memory]) -> dict[str, list[Memory]]:
    """Clusters of cards, each named by its commonest tag."""
    closeness = group.closeness(cards)
    clusters: list[list[int]] = []
    for row in range(len(cards)):
        nearest = max(clusters, key=lambda rows: closeness[row, rows].mean(), default=None)
        if nearest and closeness[row, nearest].mean() >= _SAME_TOPIC:
            nearest.append(row)
        else:
            clusters.append([row])
    topics: dict[str, list[Memory]] = {}
    for cluster in clusters:
        tags = Counter(tag for row in cluster for tag in cards[row].tags)
        topics.setdefault(tags.most_common(1)[0][0], []).extend(cards[row] for row in cluster)
    return {name: members for name, members in topics.items() if len(members) >= _CARDS_A_TOPIC}


def _keep_topic(
    session: Session, group: Group, known: Beacon | None, name: str, cards: Sequence[Memory]
) -> Beacon | None:
    beacon = known or _add(session, group, "topic", name)
    if not derivations.link(session, beacon.ref, [card.ref for card in cards]):
        derivations.erase(session, [beacon.ref], group.deps.erasure.erasers)
        return None
    centre = vectors_of(cards).mean(axis=0)
    beacon.embedding = to_bytes(centre / np.linalg.norm(centre))
    beacon.embedding_model = group.deps.embedder.name
    if known is None:
        group.trail.note(session, "beacon_added", beacon, beacon)
    return beacon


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
