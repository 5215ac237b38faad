"""Who is looking, and what private text they have chosen to see."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, true
from sqlmodel import col, func, or_, select

from core.admin.deps import AdminDeps
from core.base.errors import CorvidError
from core.store import audit, people
from core.store.audit import AuditEvent
from core.store.chat_index import TEAM_NOTES
from core.store.people import Channel
from core.store.turns import TurnRecord
from core.types.audience import TEAM
from core.types.messages import Sender

# What can be revealed, beside one turn (by its ref) and one person's memories.
ALL_TURNS = "all turns"
DOCUMENTS = "private documents"


class Hidden(CorvidError):
    def __init__(self) -> None:
        super().__init__("That is private. Reveal it first.")


def memories_of(person: str) -> str:
    return f"memories of {person}"


@dataclass(frozen=True)
class Admin:
    """Whoever is at the dashboard. To Chat and to memory they are a person like any other."""

    user_id: str = "admin"
    name: str = "admin"

    @classmethod
    def of_browser(cls, number: int) -> "Admin":
        """The password names nobody, so each browser counts as one person."""
        user_id = "admin" if number == 1 else f"admin-{number}"
        return cls(user_id, user_id)

    @property
    def sender(self) -> Sender:
        return Sender(platform="dashboard", user_id=self.user_id, name=self.name)


class Viewer:
    def __init__(self, deps: AdminDeps, admin: Admin | None = None) -> None:
        self.deps = deps
        self.db = deps.db
        self.admin = admin or Admin()
        self.actor = self.admin.sender.identity  # who the audit log names
        self.revealed: frozenset[str] = frozenset()

    def reveal(self, subject: str, owner: str = "") -> None:
        """If the audit log cannot be written, nothing is revealed."""
        self.record("revealed", subject, owner)
        self.revealed |= {subject}

    def hide(self) -> None:
        self.revealed = frozenset()

    def record(self, action: str, subject: str, owner: str = "", detail: str = "") -> None:
        about: dict[str, Any] = {"owner": owner, "subject": subject, "detail": detail}
        event = AuditEvent(at=self.deps.clock.now(), action=action, actor=self.actor, **about)
        self.db.run(audit.record, event)

    def record_sign_in(self) -> None:
        self.db.run(people.meet, self.admin.sender)  # for the name beside their entries
        self.record("signed_in", "")

    def has_opened(self, turn: TurnRecord) -> bool:
        """What they wrote themselves needs no reveal."""
        return turn.identity == self.actor or not self.revealed.isdisjoint({ALL_TURNS, turn.ref})

    def readable_turns(self) -> ColumnElement[bool]:
        if ALL_TURNS in self.revealed:
            return true()
        opened = [ref.removeprefix("turn:") for ref in self.revealed if ref.startswith("turn:")]
        own = col(TurnRecord.identity) == self.actor
        return or_(~col(TurnRecord.private), own, col(TurnRecord.id).in_(opened))


def is_open(audience: Any) -> ColumnElement[bool]:
    """Whether an admin may read the text of this column's audience. Unknown counts as private."""
    channels = select(Channel.audience).where(Channel.visibility == "open").correlate(None)
    as_channel = func.replace(audience, "chat:", "channel:")  # indexed chat and notes
    return or_(audience.in_((TEAM, TEAM_NOTES)), as_channel.in_(channels))
