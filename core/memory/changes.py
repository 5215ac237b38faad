"""How a job or a command changes memories: deriving, superseding, and the audit trail."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from sqlmodel import Session

from core.store import audit, derivations, memories
from core.store.audit import AuditEvent
from core.store.memories import Beacon, Memory
from core.work.job import Job


@dataclass
class Trail:
    """Records each change as an audit event, and counts them by action."""

    actor: str
    now: datetime
    work_id: int | None = None
    counts: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, job: Job) -> "Trail":
        return cls(job.kind, job.queue.clock.now(), job.id)

    def note(
        self, session: Session, action: str, subject: Memory | Beacon, *quoted: Memory | Beacon
    ) -> None:
        """The text of `quoted`, which must share the subject's audience, is the detail."""
        texts = [one.text if isinstance(one, Memory) else one.name for one in quoted]
        event = self._event(action, subject.owner, " → ".join(texts))
        event.subject, event.audience = subject.ref, subject.audience
        audit.record(session, event, [one.ref for one in quoted])

    def note_about(self, session: Session, action: str, owner: str, detail: str = "") -> None:
        """An event that quotes nobody."""
        audit.record(session, self._event(action, owner, detail))

    def _event(self, action: str, owner: str, detail: str) -> AuditEvent:
        self.counts[action] += 1
        return AuditEvent(
            at=self.now,
            action=action,
            actor=self.actor,
            owner=owner,
            detail=detail,
            work_id=self.work_id,
        )


def supersede(session: Session, old: Memory, new: Memory, now: datetime) -> list[int]:
    """Mark `old` and its messages as history, and return their ids."""
    sources = derivations.sources_of(session, [old.ref])
    sources -= derivations.sources_of(session, [new.ref])
    ids = [old.id, *memories.ids_in(sources)]
    memories.change(session, ids, {"superseded_at": now, "superseded_by": new.id})
    memories.retire_digests_of(session, [old.ref, *sources])
    return ids


def derive(session: Session, memory: Memory, sources: list[str]) -> bool:
    """Store a memory that comes from others, unless one of them was erased meanwhile."""
    memories.save(session, [memory])
    return link_or_drop(session, memory.id, sources)


def link_or_drop(session: Session, memory_id: int, sources: list[str]) -> bool:
    """Whether a memory that this transaction added stays: not if a source is erased."""
    ref = f"memory:{memory_id}"
    if derivations.link(session, ref, sources):
        return True
    derivations.unlink(session, [ref])
    memories.remove(session, [memory_id])
    return False
