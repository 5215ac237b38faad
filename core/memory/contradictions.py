"""Facts that contradict each other, whatever their keys. A cheap test picks; the model rules."""

import asyncio
from collections.abc import Sequence

from pydantic import BaseModel
from sqlmodel import Session

from core.base.batching import batches
from core.memory import wording
from core.memory.background import Group, vectors_of
from core.memory.changes import supersede
from core.store import memories
from core.store.memories import Memory
from core.text.escaping import as_data

Pair = tuple[Memory, Memory]  # the earlier, and the later

_PAIRS_A_CALL = 15
_PAIRS_A_FACT = 3
_RELATED = 0.45
_ALIKE = 0.72


class Verdicts(BaseModel):
    replaced: list[int] = []


async def reconcile(group: Group) -> None:
    """Each new fact is compared once. Raises `ModelUnavailable`, and is then safe to repeat."""
    facts = group.embedded(await group.current("fact"))
    if not (new := [fact.id for fact in facts if fact.awaits_consolidation]):
        return
    for pairs in batches(await asyncio.to_thread(_suspects, group, facts), _PAIRS_A_CALL):
        lines = [
            as_data(f"[{number}] earlier: {old.text} | later: {later.text}")
            for number, (old, later) in enumerate(pairs, 1)
        ]
        replaced = (await group.ask("reconcile_facts", Verdicts, lines=lines)).replaced
        ruled = [pair for number, pair in enumerate(pairs, 1) if number in replaced]
        await group.deps.db.call(_apply, group, ruled)
    await group.deps.db.call(memories.change, new, {"awaits_consolidation": False})


def _suspects(group: Group, facts: Sequence[Memory]) -> list[Pair]:
    vectors = vectors_of(facts)
    new = [row for row, fact in enumerate(facts) if fact.awaits_consolidation]
    nearest = group.neighbours(vectors, new, _PAIRS_A_FACT)
    found = {(min(row, other), max(row, other)) for row in new for other in nearest[row]}
    return [
        (facts[old], facts[later])
        for old, later in sorted(found)
        if facts[old].at < facts[later].at
        and _may_conflict(
            facts[old], facts[later], float(group.closeness(vectors[old], vectors[later]))
        )
    ]


def _may_conflict(old: Memory, later: Memory, closeness: float) -> bool:
    turns = wording.is_negated(old.text) != wording.is_negated(later.text)
    if turns or wording.tells_of_change(later.text):
        return closeness >= _RELATED or old.key == later.key
    return closeness >= _ALIKE and not wording.is_backed(old.value, later.text)


def _apply(session: Session, group: Group, pairs: Sequence[Pair]) -> None:
    for old, later in pairs:
        stored = memories.by_id(session, [old.id, later.id])
        if len(stored) == 2 and stored[old.id].is_current:
            supersede(session, old, later, group.trail.now)
            group.trail.note(session, "contradiction", old, old, later)
