"""Where a person has said that they are."""

from sqlmodel import Session, col, select

from core.store.memories import Memory
from core.types.audience import Scope

PLACE_KEYS = ("location", "current_location", "city", "home_city", "residence", "lives_in")


def stated_place(session: Session, scope: Scope) -> Memory | None:
    """The newest fact about their place that the scope admits, and sees no successor of."""
    facts = (
        select(Memory)
        .where(col(Memory.owner).in_(scope.owners), col(Memory.key).in_(PLACE_KEYS))
        .where(Memory.value != "", col(Memory.pruned_at).is_(None))
        .order_by(col(Memory.at).desc(), col(Memory.id).desc())
    )

    def is_admitted(memory: Memory | None) -> bool:
        return memory is not None and scope.admits(memory.owner, memory.audience, memory.shared)

    for fact in filter(is_admitted, session.exec(facts).all()):
        if not (fact.superseded_by and is_admitted(session.get(Memory, fact.superseded_by))):
            return fact
    return None
