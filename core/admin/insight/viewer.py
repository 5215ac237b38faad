"""Who is looking, and what private text they have chosen to see."""

from typing import Any

from sqlalchemy import ColumnElement, true
from sqlmodel import col, or_, select

from core.admin.deps import AdminDeps
from core.base.errors import CorvidError
from core.store import audit
from core.store.audit import AuditEvent
from core.store.people import Channel
from core.store.turns import TurnRecord
from core.types.audience import TEAM

ACTOR = "dashboard"

# What can be revealed, beside one turn (by its ref) and one person's memories.
ALL_TURNS = "all turns"
DOCUMENTS = "private documents"


class Hidden(CorvidError):
    def __init__(self) -> None:
        super().__init__("That is private. Reveal it first.")


def memories_of(person: str) -> str:
    return f"memories of {person}"


class Viewer:
    def __init__(self, deps: AdminDeps, typed: set[str] | None = None) -> None:
        self.deps = deps
        self.db = deps.db
        self.typed = set() if typed is None else typed  # ids of the turns that they wrote
        self.revealed: frozenset[str] = frozenset()

    def reveal(self, subject: str, owner: str = "") -> None:
        """If the audit log cannot be written, nothing is revealed."""
        self.record("revealed", subject, owner)
        self.revealed |= {subject}

    def hide(self) -> None:
        self.revealed = frozenset()

    def record(self, action: str, subject: str, owner: str = "") -> None:
        now = self.deps.clock.now()
        event = AuditEvent(at=now, action=action, actor=ACTOR, owner=owner, subject=subject)
        self.db.run(audit.record, event)

    def has_opened(self, turn_id: str) -> bool:
        return ALL_TURNS in self.revealed or turn_id in self._opened()

    def readable_turns(self) -> ColumnElement[bool]:
        if ALL_TURNS in self.revealed:
            return true()
        return or_(~col(TurnRecord.private), col(TurnRecord.id).in_(self._opened()))

    def _opened(self) -> set[str]:
        return self.typed | {ref[5:] for ref in self.revealed if ref.startswith("turn:")}


def is_open(audience: Any) -> ColumnElement[bool]:
    """Whether an admin may read the text of this column's audience. Unknown counts as private."""
    channels = select(Channel.audience).where(Channel.visibility == "open").correlate(None)
    return or_(audience == TEAM, audience.in_(channels))
